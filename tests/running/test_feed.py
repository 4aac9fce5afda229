import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from mailchute.errors import Unavailable
from mailchute.stores.jobs import Queue, mail_job
from mailchute_worker.running.feed import Feed
from mailchute_worker.running.work import TryAgain, Work, one_by_one
from stack.whole import clean_environment
from tests.end_to_end.supplier import invoice, pdf
from tests.running.working import drain, wait_until, worker


@pytest.fixture
def system(database_url, amqp_url, embedded):
    embedded.configure(database_url=database_url, amqp_url=amqp_url)
    embedded.stores.database.migrate()
    return embedded


def mail_work(perform):
    return Work(Queue.MAIL, one_by_one(perform), threads=2, attempts=3)


def publish(system, *names):
    system.stores.jobs.publish([mail_job(name) for name in names])


def test_a_job_that_fails_moves_to_the_table_with_its_error(system):
    def perform(task):
        if task.name == "bad":
            raise TryAgain("no luck")

    system.configure(retry_seconds=60)
    publish(system, "good", "bad")
    drain(system, mail_work(perform))
    assert [(row.payload, row.attempts, row.last_error) for row in system.tasks(Queue.MAIL)] == [
        ({"key": "bad"}, 1, "no luck")
    ]
    assert system.stores.jobs.waiting(Queue.MAIL) == 0


def test_an_outage_costs_no_attempt_and_no_delivery(system, postgres, monkeypatch):
    deliveries, attempts, done, take = [], [], [], Feed._take
    monkeypatch.setattr(Feed, "_take", lambda feed, delivery: (deliveries.append(delivery.id), take(feed, delivery)))

    def perform(task):
        attempts.append(task.attempts)
        system.stores.database.check()
        done.append(task.name)

    names = [f"{number:02}" for number in range(20)]
    with worker(system, mail_work(perform)):
        wait_until(lambda: system.stores.broker.consumers(Queue.MAIL))
        postgres.stop()
        publish(system, *names)
        wait_until(lambda: attempts)
        time.sleep(0.5)  # several rounds of backing off
        postgres.start()
        wait_until(lambda: len(done) >= 20)
    assert sorted(done) == sorted(deliveries) == names
    assert set(attempts) == {1}


def delete_queue(system, rabbitmq):
    vhost = system.settings.amqp_url.rpartition("/")[2]
    rabbitmq.management.delete(f"/queues/{vhost}/{Queue.MAIL}").raise_for_status()


def publish_until_confirmed(system, name):
    try:
        publish(system, name)
    except Unavailable:
        publish(system, name)


def test_a_deleted_queue_comes_back_for_the_publisher(system, rabbitmq):
    system.stores.jobs.check()
    delete_queue(system, rabbitmq)
    with pytest.raises(Unavailable, match="queue is missing"):
        publish(system, "never confirmed")
    publish(system, "first")
    assert wait_until(lambda: system.stores.jobs.waiting(Queue.MAIL)) == 1


def test_a_worker_outlives_a_queue_that_is_deleted_and_at_once_declared_anew(system, rabbitmq, monkeypatch):
    monkeypatch.setattr("mailchute_worker.running.feed._LONGEST_SILENCE_SECONDS", 1)
    done, names = [], list("abcdef")
    with worker(system, mail_work(lambda task: done.append(task.name))):
        wait_until(lambda: system.stores.broker.consumers(Queue.MAIL))
        for name in names:
            delete_queue(system, rabbitmq)
            publish_until_confirmed(system, name)
            wait_until(lambda name=name: name in done)
    assert done == names


def test_a_message_that_is_no_job_blocks_nothing(system):
    done = []
    with closing(system.stores.broker.subscribe(Queue.CONVERSION, 1, print)) as link:
        link.channel.basic_publish("", Queue.MAIL.value, b"not JSON")
        wait_until(lambda: system.stores.jobs.waiting(Queue.MAIL))
    publish(system, "real")
    drain(system, mail_work(lambda task: done.append(task.name)))
    assert (done, system.tasks(Queue.MAIL), system.stores.jobs.waiting(Queue.MAIL)) == (["real"], [], 0)


def test_sigterm_in_the_middle_of_a_backlog_exits_0_and_leaves_nothing_held(system):
    mailbox = system.mailbox()
    for number in range(25):
        system.accept(invoice(f"mail {number}", pdf()), mailbox)
    command, variables = [sys.executable, "-m", "mailchute_console", "worker"], clean_environment() | system.variables
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b'"processed"' in line)
        os.kill(process.pid, signal.SIGTERM)
        process.communicate(timeout=60)
    assert process.returncode == 0
    assert not [row for kind in (Queue.MAIL, "publish") for row in system.tasks(kind) if row.holder]
    system.drain()
    assert len(system.documents()) == 25

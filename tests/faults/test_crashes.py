"""A process dies after each single step. Every mail still ends with exactly its documents and their jobs."""

import itertools
from contextlib import closing

import pytest
from sqlalchemy import delete

from faults.audit import conversion_jobs
from mailchute.stores.jobs import Queue
from mailchute.tables.tasks import tasks
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256
from tests.faults.crashing import Crasher, let_time_pass


@pytest.fixture(scope="module")
def crasher():
    with closing(Crasher()) as crasher:
        yield crasher


@pytest.fixture
def system(each_way):
    """Without the sweep, which would mend what a step had lost."""
    with each_way.stores.database.write() as connection:
        connection.execute(delete(tasks))
    return each_way


def assert_each_arrived_once(system, files):
    documents = system.documents()
    assert sorted((mail.subject, mail.status) for mail in system.mail()) == [(s, "processed") for s in sorted(files)]
    assert sorted(each.sha256 for each in documents) == sorted(map(sha256, files.values()))
    assert all(sha256(system.stores.documents.get(each.key)) == each.sha256 for each in documents)
    in_table = [task.payload["data"]["id"] for task in system.tasks(Queue.CONVERSION)]
    assert set(conversion_jobs(system.stores) if system.stores.broker else in_table) == {each.id for each in documents}
    assert not system.tasks(Queue.MAIL) and not system.events()


def test_the_handler_dies_after_each_step(system, crasher):
    mailbox, files, steps = system.mailbox(), {}, []
    envelope = {"sender": SENDER, "recipient": mailbox.address, "client_address": "127.0.0.1"}
    for number in itertools.count(1):
        mail = invoice(f"step {number}", files.setdefault(f"step {number}", pdf()))
        if not (step := crasher.run(system, after=["MainThread", number], mail=mail.decode(), envelope=envelope)):
            break
        steps.append(step)
        system.accept(mail, mailbox, client_address="127.0.0.1")  # Postfix had no answer, and tries again
    system.drain()
    assert_each_arrived_once(system, files)
    on_services, embedded = ["origin_of", "put", "publish", "remember"], ["put", "write", "commit", "publish"]
    assert steps == (on_services if system.stores.broker else embedded)


def test_the_worker_dies_after_each_step(system, crasher):
    mailbox, files, steps = system.mailbox(), {}, set()
    for thread in ("MainThread", Queue.MAIL, "publish"):  # which claim, process and announce
        for number in itertools.count(1):
            subject = f"{thread} {number}"
            system.accept(invoice(subject, files.setdefault(subject, pdf())), mailbox)
            if not (step := crasher.run(system, after=[thread, number])):
                break
            steps.add(step)
            let_time_pass(system)
            system.drain()
    assert_each_arrived_once(system, files)
    assert steps == {"get", "put", "write", "commit", "publish"} | ({"ack"} if system.stores.broker else set())


def test_a_mail_that_kills_the_worker_ends_failed_and_its_neighbours_do_not(system, crasher):
    mailbox = system.mailbox()
    for subject in ("before", "poison", "after"):
        system.accept(invoice(subject, pdf()), mailbox)
    deaths = 0
    while crasher.run(system) and (deaths := deaths + 1) < 10:
        let_time_pass(system)
    assert deaths == (7 if system.stores.broker else 6)  # a job's first try from the broker is not counted
    verdicts = {mail.subject or "poison": mail.status for mail in system.mail()}
    assert verdicts == {"before": "processed", "poison": "failed", "after": "processed"}
    assert "the worker stopped" in system.mail(status="failed")[0].detail

"""Runs the handler's or the worker's code in processes that really die, by SIGKILL, at a chosen moment.

The product has no hooks for this: each child wraps the stores' own methods. Children are forked from one process
that has imported everything, which makes a crash cheap.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import update

from mailchute import clock
from mailchute.envelope import Envelope
from mailchute.logs import configure_logs
from mailchute.settings import load_settings
from mailchute.stores import Stores
from mailchute.stores.database import Database
from mailchute.stores.files import FileObjects
from mailchute.stores.job_table import TableJobs
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq import Delivery, RabbitJobs
from mailchute.stores.redis import RedisSeen
from mailchute.stores.s3 import S3Objects
from mailchute.tables.tasks import tasks
from mailchute_handler.accept import accept
from mailchute_worker.processing import judge
from mailchute_worker.resident import run_worker
from stack.machine import wait_until

STEPS = {
    FileObjects: ["get", "put"],
    S3Objects: ["get", "put"],
    TableJobs: ["publish"],
    RabbitJobs: ["publish"],
    RedisSeen: ["origin_of", "remember"],
    Delivery: ["ack"],
}
POISON = b"Subject: poison"


class Crasher:
    def __init__(self):
        command, checkout = [sys.executable, "-m", __spec__.name], Path(__file__).parents[2]
        self._parent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=checkout, text=True)

    def run(self, system, **order):
        """The step after which the child died, or None if it did its job."""
        print(json.dumps(order | {"variables": system.variables}), file=self._parent.stdin, flush=True)
        *step, status = self._parent.stdout.readline().split()
        assert int(status) == (-signal.SIGKILL if step else 0)
        return step[0] if step else None

    def close(self):
        self._parent.communicate(timeout=30)


def let_time_pass(system):
    """Until the dead process's leases have run out, and the broker has missed it."""
    with system.stores.database.write() as connection:
        connection.execute(update(tasks).where(tasks.c.holder.is_not(None)).values(due_at=clock.now()))
    if broker := system.stores.broker:
        wait_until(lambda: not broker.consumers(Queue.MAIL), "the broker to notice")


def _die(step):
    os.write(1, f"{step} ".encode())
    os.kill(os.getpid(), signal.SIGKILL)


def _die_after(thread, number):
    taken = []

    def after(step):
        if threading.current_thread().name == thread:
            taken.append(step)
            if len(taken) == number:
                _die(step)

    def wrapped(method):
        return lambda *arguments, **options: (method(*arguments, **options), after(method.__name__))[0]

    @contextmanager
    def write(database, real=Database.write):
        with real(database) as connection:
            yield connection
            after("write")
        after("commit")

    for store, names in STEPS.items():
        for name in names:
            setattr(store, name, wrapped(getattr(store, name)))
    Database.write = write


def _die_of_poison():
    def read_mail(content, *rules, real=judge.read_mail):
        time.sleep(0.1 if POISON in content else 0.3)  # so that it takes its neighbours along
        return _die("poison") if POISON in content else real(content, *rules)

    judge.read_mail = read_mail


def _act(variables, after=None, mail=None, envelope=None):
    signal.alarm(60)
    configure_logs("error")
    _die_after(*after) if after else _die_of_poison()
    with Stores(load_settings(environ=variables)) as stores:
        if mail:
            accept(stores, mail.encode(), Envelope(**envelope))
        else:
            run_worker(stores, threading.Event(), drain=True)


def _serve():
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                _act(**json.loads(line))
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()

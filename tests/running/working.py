"""Runs made-up kinds of work on a worker's real machinery."""

import threading
from contextlib import contextmanager

from mailchute.stores import Stores
from mailchute.tasks import add_tasks
from mailchute_worker.resident import run_work
from stack import machine


def add(system, *new, delay=0):
    with system.stores.database.write() as connection:
        add_tasks(connection, new, delay)


def wait_until(condition):
    return machine.wait_until(condition, "the worker", 60)


def drain(system, *work):
    run_work(system.stores, work, threading.Event(), drain=True)


@contextmanager
def worker(system, *work):
    """Has connections of its own, as another process would. Gives the event that SIGTERM sets."""
    stopping = threading.Event()
    with Stores(system.settings) as stores:
        thread = threading.Thread(target=run_work, args=(stores, work, stopping), kwargs={"drain": False}, daemon=True)
        thread.start()
        try:
            yield stopping
        finally:
            stopping.set()
            thread.join(60)
    assert not thread.is_alive()

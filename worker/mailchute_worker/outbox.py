"""Sends committed events, conversion jobs among them, to the broker. One confirm covers a batch."""

from functools import partial

from mailchute.events import PUBLISH, completed
from mailchute.stores import Stores
from mailchute.stores.jobs import Message
from mailchute.tasks import Task
from mailchute_worker.running.work import Work


def outbox_work(stores: Stores) -> Work:
    return Work(PUBLISH, partial(_publish, stores), batch=100, longest_wait=60)


def _publish(stores: Stores, tasks: list[Task]) -> None:
    with stores.database.read() as connection:
        events = completed(connection, [task.payload for task in tasks], stores.settings.document_bucket)
    stores.jobs.publish([Message(event["id"], event["type"], event) for event in events])

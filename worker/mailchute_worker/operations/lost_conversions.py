"""Finds documents whose conversion job went down with RabbitMQ, and gives them another."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import exists, select

from mailchute.events import PUBLISH, EventType, completed, document_event
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.queries.documents import documents_by_id
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents, mails
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task, add_tasks
from mailchute_worker.handoff.converting import CONVERT, CONVERT_FOR_ROWS
from mailchute_worker.operations.inventory import batches, rows_by


def can_tell(stores: Stores) -> bool:
    """Not where others consume the jobs and leave no result here, nor while any job might still be in the queue."""
    return stores.settings.convert and not (stores.broker and stores.broker.waiting(Queue.CONVERSION))


def lost_conversions(stores: Stores, since: datetime | None, until: datetime) -> Iterator[Task]:
    """The job for each document that was made in that time, and has neither a result nor a task."""
    is_converted = exists().where(conversions.c.document_id == documents.c.id)
    has_task = exists().where(tasks.c.id.in_([f"{kind}:" + documents.c.id for kind in (CONVERT, CONVERT_FOR_ROWS)]))
    query = select(documents.c.id).join(mails).where(documents.c.voided_at.is_(None), ~is_converted, ~has_task)
    query = query.where(mails.c.judged_at <= until, *([mails.c.judged_at >= since] if since else []))
    for batch in batches(row.id for row in rows_by(stores.database, query, documents.c.id)):
        yield from _not_on_their_way(stores, batch)


def queue_jobs(stores: Stores, jobs: Sequence[Task]) -> None:
    """In the tasks table, where a second wipe cannot reach them and no listener hears of them twice."""
    with stores.database.write() as connection:
        add_tasks(connection, jobs)


def _not_on_their_way(stores: Stores, document_ids: Sequence[str]) -> list[Task]:
    with stores.database.read() as connection:
        events = [
            document_event(
                EventType.DOCUMENT_CREATED, mailbox_by_id(connection, each.mailbox_id), each.mail_id, each.id
            )
            for each in documents_by_id(connection, document_ids).values()
        ]
        theirs = [Task(kind, event["id"]).id for kind in (PUBLISH, Queue.CONVERSION) for event in events]
        waiting = {
            each.partition(":")[2] for each in connection.scalars(select(tasks.c.id).where(tasks.c.id.in_(theirs)))
        }
        lost = [event for event in events if event["id"] not in waiting]
        jobs = completed(connection, lost, stores.settings.document_bucket)
    return [Task(Queue.CONVERSION, job["id"], job) for job in jobs]

"""Converts documents, each file once in an organization.

A conversion job becomes a task in the lane of its file, so that no two workers convert the same bytes at once and the
second finds the first one's result. Files that inbox rows wait for have a kind of task, and so threads, of their own.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection, Select, delete, exists, select

from mailchute import clock
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.inbox import unconverted
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task, add_tasks
from mailchute_worker.conversion import Converter
from mailchute_worker.conversion.storing import convert_document, record_failure
from mailchute_worker.running.work import Work, one_by_one

CONVERT = "convert"  # its name is the document's id
CONVERT_FOR_ROWS = "convert_for_rows"
_ATTEMPTS = 6
_PATIENCE = timedelta(hours=1)  # after which a run goes without the results that are still missing
POLL_SECONDS = 0.1
_POLLS = 20


def conversion_work(stores: Stores, cleanup: ExitStack) -> list[Work]:
    converter = cleanup.enter_context(closing(Converter(stores.settings)))
    convert = one_by_one(lambda task: convert_document(stores, converter, task.name))

    def give_up(task: Task, error: str) -> None:
        record_failure(stores, task.name, f"Every attempt at converting the file failed: {error}")

    converting = partial(
        Work, perform=convert, threads=stores.settings.convert_processes, attempts=_ATTEMPTS, give_up=give_up
    )
    jobs = Work(Queue.CONVERSION, partial(_take_jobs, stores), batch=100)
    return [jobs, converting(CONVERT), converting(CONVERT_FOR_ROWS)]


def await_conversions(stores: Stores, mailbox: Mailbox, mail_ids: Sequence[str], since: datetime | None) -> bool:
    """Waits a moment for what the rows of this mail lack. True when there is no more to wait for."""
    if not stores.settings.convert or (since and clock.now() - since > _PATIENCE):
        return True
    for _ in range(_POLLS):
        if not ask_for_rows(stores, mailbox, mail_ids):
            return True
        time.sleep(POLL_SECONDS)
    return False


def ask_for_rows(stores: Stores, mailbox: Mailbox, mail_ids: Sequence[str]) -> bool:
    """Has what the rows of this mail lack converted ahead of other files. False if they lack nothing."""
    with stores.database.read() as connection:
        missing = unconverted(connection, mailbox, mail_ids)
        asked = set(connection.scalars(select(tasks.c.id).where(tasks.c.kind == CONVERT_FOR_ROWS)))
    if new := [each for each in missing if Task(CONVERT_FOR_ROWS, each).id not in asked]:
        _ask_for(stores, CONVERT_FOR_ROWS, new)
    return bool(missing)


def convert_again(stores: Stores, mailbox: Mailbox) -> int:
    """Has the mailbox's files that lack a result converted under today's settings. Gives their number."""
    own = select(documents.c.id).where(documents.c.mailbox_id == mailbox.id, documents.c.voided_at.is_(None))
    has_failed = conversions.c.document_id.in_(own) & conversions.c.error.is_not(None)
    with stores.database.write() as connection:
        connection.execute(delete(conversions).where(has_failed))
        lacking = own.where(~exists().where(conversions.c.document_id == documents.c.id))
        return _add_tasks(connection, CONVERT, lacking)


def _ask_for(stores: Stores, kind: str, document_ids: Collection[str]) -> None:
    with stores.database.write() as connection:
        _add_tasks(connection, kind, select(documents.c.id).where(documents.c.id.in_(document_ids)))


def _add_tasks(connection: Connection, kind: str, document_ids: Select[str]) -> int:
    found = connection.execute(document_ids.add_columns(documents.c.org, documents.c.sha256)).all()
    add_tasks(connection, [Task(kind, row.id, lane=f"{CONVERT} {row.org} {row.sha256}") for row in found])
    return len(found)


def _take_jobs(stores: Stores, jobs: list[Task]) -> None:
    _ask_for(stores, CONVERT, [job.payload["data"]["id"] for job in jobs])

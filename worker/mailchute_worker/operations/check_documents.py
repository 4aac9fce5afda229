"""Compares the records of documents with their objects, and with the outbox."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import Row, delete, select

from mailchute import clock
from mailchute.errors import NotFound
from mailchute.events import PUBLISH
from mailchute.mailboxes.directory import list_mailboxes
from mailchute.queries.documents import documents_by_id, get_document
from mailchute.records import document_key
from mailchute.stores import Stores
from mailchute.tables.mail import documents, mails, parts
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task
from mailchute_worker.operations.check_mail import wait_for_work_in_hand
from mailchute_worker.operations.erasing import look_again_at
from mailchute_worker.operations.findings import Finding, Problem, Tally
from mailchute_worker.operations.inventory import Inventory, rows_by
from mailchute_worker.operations.lost_conversions import can_tell, lost_conversions, queue_jobs
from mailchute_worker.operations.restoring import restore_object
from mailchute_worker.operations.stored import overlapped
from mailchute_worker.outbox import outbox_work
from mailchute_worker.processing import Processor

_DETAILS = {
    Problem.MISSING_OBJECT: "The document has a record, but no object.",
    Problem.DAMAGED_OBJECT: "The object is not the file that was received.",
}
_DOCUMENTS = select(*documents.c["id", "org", "mailbox_id", "size", "sha256"])


def check_objects(processor: Processor, tally: Tally, *, verify: bool, may_delete: bool) -> Iterator[Finding]:
    """Sizes come with the listing. With `verify`, each object is read and its SHA-256 compared."""
    stores = processor.stores
    with Inventory(stores.documents.list("documents/")) as stored:

        def to_be_read() -> Iterator[Row[*tuple[Any, ...]]]:
            for row in rows_by(stores.database, _DOCUMENTS, documents.c.id):
                tally.documents += 1
                if stored.strike(document_key(row.org, row.mailbox_id, row.id)) != row.size or verify:
                    yield row

        for key, problem in overlapped(partial(_examine, stores), to_be_read()):
            if problem and _is_recorded(stores, key):
                yield Finding(problem, key, _DETAILS[problem], partial(_restore, processor, key))
        yield from _orphans(stores, stored, may_delete)


def check_outbox(stores: Stores, *, can_publish: bool) -> Iterator[Finding]:
    overdue = clock.now() - timedelta(seconds=stores.settings.sweep_seconds)
    unsent = select(tasks).where(tasks.c.kind == PUBLISH, tasks.c.created_at < overdue)
    for row in rows_by(stores.database, unsent, tasks.c.id):
        cause = row.last_error or "Is a worker running?"
        detail = f"This {row.payload['type']} has waited since {clock.stamp(row.created_at)}. {cause}"
        task = Task(PUBLISH, row.payload["id"], row.payload)
        yield Finding(Problem.STUCK_EVENT, task.name, detail, partial(_publish, stores, task) if can_publish else None)
    if can_publish:
        yield from _lost_conversions(stores, overdue)


def _examine(stores: Stores, row: Row[*tuple[Any, ...]]) -> tuple[str, Problem | None]:
    key = document_key(row.org, row.mailbox_id, row.id)
    if (content := stores.documents.get(key)) is None:
        return key, Problem.MISSING_OBJECT
    return key, None if hashlib.sha256(content).hexdigest() == row.sha256 else Problem.DAMAGED_OBJECT


def _orphans(stores: Stores, suspects: Inventory, may_delete: bool) -> Iterator[Finding]:
    """An object is deleted only where it cannot be the last trace of a mail, or belong to another database."""
    wait_for_work_in_hand(suspects)
    with stores.database.read() as connection:
        of_folder = {document_key(mailbox.org, mailbox.id, ""): mailbox for mailbox in list_mailboxes(connection)}
    for item in (item for item in suspects.by("key") if not _is_recorded(stores, item.key)):
        orphan = partial(Finding, Problem.ORPHAN_OBJECT, item.key)
        if (mailbox := of_folder.get(item.key[: item.key.rindex("/") + 1])) is None:
            yield orphan("Its mailbox is not in this database. Import it, or delete this.")
        elif not may_delete:
            yield orphan("No record names it. It stays while raw mail is missing or damaged.")
        elif item.stored_at < mailbox.installed_at or _is_a_part(stores, mailbox.id, item.key):
            yield orphan("It may be an earlier database's, so it stays. Release or replay its mail, or delete this.")
        else:
            yield orphan("No record names it.", partial(_delete, stores, item.key))


def _is_a_part(stores: Stores, mailbox_id: str, key: str) -> bool:
    """Of a mail that is held, say. Its age cannot tell, where objects were restored from a backup."""
    sha256 = hashlib.sha256(stores.documents.get(key) or b"").hexdigest()
    equal = select(parts.c.mail_id).join(mails).where(mails.c.mailbox_id == mailbox_id, parts.c.sha256 == sha256)
    with stores.database.read() as connection:
        return connection.scalar(equal.limit(1)) is not None


def _lost_conversions(stores: Stores, until: datetime) -> Iterator[Finding]:
    for job in lost_conversions(stores, None, until) if can_tell(stores) else ():
        document_id, mend = job.payload["data"]["id"], partial(queue_jobs, stores, [job])
        yield Finding(Problem.LOST_CONVERSION, document_id, "It is not converted, and no job waits for it.", mend)


def _is_recorded(stores: Stores, key: str) -> bool:
    with stores.database.read() as connection:
        return any(each.key == key for each in documents_by_id(connection, [key.rpartition("/")[2]]).values())


def _restore(processor: Processor, key: str) -> None:
    with processor.stores.database.read() as connection:
        document = get_document(connection, key.rpartition("/")[2])
    if not restore_object(processor, document):
        raise NotFound("Its mail no longer gives this file. Raise the limits, or restore it from a backup.")


def _delete(stores: Stores, key: str) -> None:
    look_again_at(stores, [key])
    stores.documents.delete(key)


def _publish(stores: Stores, task: Task) -> None:
    outbox_work(stores).perform([task])
    with stores.database.write() as connection:
        connection.execute(delete(tasks).where(tasks.c.id == task.id))

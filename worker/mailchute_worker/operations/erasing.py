"""Erases mail for good. Only a note stays, which holds the id, the time and who asked.

The note is written first, so that from then on no replay brings the mail back. The record goes after the copies,
so that an interrupted run finds the mail again. Every step is safe to repeat.
"""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress

from sqlalchemy import select

from mailchute import search
from mailchute.errors import BadInput, Unavailable
from mailchute.notes import Action, Note
from mailchute.queries.documents import documents_by_id
from mailchute.stores import Stores
from mailchute.stores.raw import RawStore
from mailchute.tables.mail import copies
from mailchute.tasks import Task, add_tasks
from mailchute_worker.operations.erased_records import remove_records
from mailchute_worker.operations.inventory import batches
from mailchute_worker.operations.restoring import restore_object
from mailchute_worker.operations.stored import day_of, mail_of, overlapped
from mailchute_worker.processing import Processor
from mailchute_worker.running.work import Later

LOOK_AGAIN = "look_again"  # the kind of task that makes up for what a worker did during a deletion
_SOON_SECONDS, _LAST_SECONDS = 5, 120  # the second outlasts a worker that is held up by a slow store


def last_erasure(raw: RawStore, mail_id: str) -> Note | None:
    return next((note for note in reversed(raw.notes(mail_id)) if note.action is Action.ERASED), None)


def carry_out(stores: Stores, erasures: Sequence[Note], further_keys: Iterable[str] = ()) -> None:
    """The notes are in the raw store already. `further_keys` are copies that the database may not know."""
    deleted = _remove_all(stores, erasures, further_keys)
    look_again_at(stores, deleted, [note.mail_id for note in erasures])
    with suppress(Unavailable):  # the second look waits for Redis
        for note in erasures:
            stores.seen.forget(note.mail_id)


def look_again_at(stores: Stores, document_keys: Sequence[str], mail_ids: Sequence[str] = ()) -> None:
    payload = {"keys": list(document_keys), "erased": list(mail_ids)}
    with stores.database.write() as connection:
        for delay in _SOON_SECONDS, _LAST_SECONDS:
            add_tasks(connection, [Task(LOOK_AGAIN, secrets.token_hex(16), payload)], delay)


def look_again(processor: Processor, task: Task) -> None:
    """A worker may have recorded a copy that it had read before, or relied on an object that was about to go."""
    stores = processor.stores
    erasures = [note for mail_id in task.payload["erased"] if (note := last_erasure(stores.raw, mail_id))]
    if erasures and (deleted := _remove_all(stores, erasures, ())):
        look_again_at(stores, deleted)
        search.forget_deleted(stores.database)
    _restore_those_in_use(processor, task.payload["keys"])
    try:
        for note in erasures:
            stores.seen.forget(note.mail_id)
    except Unavailable as error:
        raise Later(60, str(error)) from None


def covers(raw: RawStore, erasure: Note, key: str) -> bool:
    """False for the same mail sent again later."""
    with suppress(BadInput):
        if day_of(key) >= str(erasure.at.date()) and (copy := raw.get(key)):
            return copy.envelope.received_at <= erasure.at
    return True


def _remove_all(stores: Stores, erasures: Sequence[Note], further_keys: Iterable[str]) -> list[str]:
    raw, of_mail = stores.raw, {note.mail_id: note for note in erasures}
    with stores.database.read() as connection:
        keys = {*connection.scalars(select(copies.c.key).where(copies.c.mail_id.in_(of_mail))), *further_keys}
    list(overlapped(raw.objects.delete, (key for key in keys if covers(raw, of_mail[mail_of(key)], key))))
    with stores.database.write() as connection:
        deleted = remove_records(connection, stores, erasures)
        list(overlapped(stores.documents.delete, deleted))  # before the commit, after which nothing names them
    list(overlapped(lambda erasure: _remove_notes(raw, erasure), erasures))
    return deleted


def _remove_notes(raw: RawStore, erasure: Note) -> None:
    for item in list(raw.objects.list(f"notes/{erasure.mail_id}/")):
        if item.key < erasure.key and not is_erasure(item.key):
            raw.objects.delete(item.key)


def is_erasure(note_key: str) -> bool:
    return note_key.endswith(f"-{Action.ERASED}.json")


def _restore_those_in_use(processor: Processor, keys: Sequence[str]) -> None:
    stores = processor.stores
    for batch in batches(keys):
        with stores.database.read() as connection:
            in_use = documents_by_id(connection, [key.rpartition("/")[2] for key in batch])
        for document in in_use.values():
            if not any(stores.documents.list(document.key)):
                restore_object(processor, document)

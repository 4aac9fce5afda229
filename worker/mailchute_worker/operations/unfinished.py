"""Finds notes in the raw store that have not taken effect, because whoever wrote them was interrupted."""

from collections.abc import Callable, Iterator
from itertools import groupby

from sqlalchemy import select

from mailchute.notes import Action, Note
from mailchute.stores import Stores
from mailchute.stores.raw import Damaged
from mailchute.tables.mail import history, mails
from mailchute_worker.operations.erasing import covers, is_erasure, last_erasure
from mailchute_worker.operations.inventory import Inventory, batches
from mailchute_worker.operations.stored import mail_of

Erasures = Iterator[tuple[Note, list[str]]]


def unfinished_erasures(stores: Stores, damaged: Callable[[str], None] = lambda _: None) -> Erasures:
    """Each that left a record, a note or a copy behind, with such copies' keys. Skips mail with a damaged note."""

    def erasure_of(mail_id: str) -> Note | None:
        try:
            return last_erasure(stores.raw, mail_id)
        except Damaged as error:
            damaged(error.key)
            return None

    with Inventory() as erased:
        yield from _with_records_or_notes(stores, erased, erasure_of)
        for item in stores.raw.copies() if len(erased) else ():
            note = erasure_of(mail_of(item.key)) if mail_of(item.key) in erased else None
            if note and covers(stores.raw, note, item.key):
                yield note, [item.key]


def unapplied_decisions(stores: Stores) -> Iterator[str]:
    """The ids of recorded mail whose history lacks a decision."""
    for batch in batches(notes_by_mail(stores)):
        mail_ids = [mail_id for mail_id, _ in batch]
        with stores.database.read() as connection:
            recorded = set(connection.scalars(select(mails.c.id).where(mails.c.id.in_(mail_ids))))
            applied = set(connection.scalars(select(history.c.key).where(history.c.mail_id.in_(mail_ids))))
        for mail_id, keys in batch:
            erasure = max(filter(is_erasure, keys), default="")
            decisions = {key for key in keys if key > erasure and not is_proof(key)}
            if mail_id in recorded and decisions - applied:
                yield mail_id


def is_proof(note_key: str) -> bool:
    return note_key.endswith(f"-{Action.PROVED}.json")


def _with_records_or_notes(stores: Stores, erased: Inventory, erasure_of: Callable[[str], Note | None]) -> Erasures:
    for batch in batches(each for each in notes_by_mail(stores) if any(map(is_erasure, each[1]))):
        arrivals = select(mails.c.id, mails.c.received_at).where(mails.c.id.in_([mail_id for mail_id, _ in batch]))
        with stores.database.read() as connection:
            received_at = {row.id: row.received_at for row in connection.execute(arrivals)}
        for mail_id, keys in batch:
            erased.add(mail_id)
            erasure = max(filter(is_erasure, keys))
            has_notes = any(key < erasure and not is_erasure(key) for key in keys)
            note = erasure_of(mail_id) if has_notes or mail_id in received_at else None
            if note and (has_notes or received_at[mail_id] <= note.at):
                yield note, []


def notes_by_mail(stores: Stores) -> Iterator[tuple[str, list[str]]]:
    keys = (item.key for item in stores.raw.objects.list("notes/") if item.key.endswith(".json"))
    return ((mail_id, list(own)) for mail_id, own in groupby(keys, lambda key: key.split("/")[1]))

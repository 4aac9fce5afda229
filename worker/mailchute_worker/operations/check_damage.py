"""Finds copies and notes in the raw store that cannot be read.

With `verify` it reads them all. Otherwise it reads what has no record, a copy that is listed as too short for its
mail, and the notes of mail that a person decided about.
"""

from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import select

from mailchute.envelope import Envelope
from mailchute.stores import Stores
from mailchute.stores.raw import Copy, Damaged, first_line
from mailchute.tables.mail import copies, mails
from mailchute_worker.operations.findings import Finding, Problem
from mailchute_worker.operations.inventory import batches
from mailchute_worker.operations.stored import overlapped
from mailchute_worker.operations.unfinished import is_proof, notes_by_mail

_BARE_ENVELOPE_BYTES = len(first_line(Copy("", "", Envelope("", ""), b"")))


def check_damage(stores: Stores, *, verify: bool) -> Iterator[Finding]:
    for problem, read, suspects in (
        (Problem.DAMAGED_COPY, stores.raw.get, _copies_to_read(stores, verify)),
        (Problem.DAMAGED_NOTE, stores.raw.notes, _mail_to_read_notes_of(stores, verify)),
    ):
        for key in filter(None, overlapped(partial(_damaged_key, read), suspects)):
            yield Finding(problem, key, "It is cut short or unreadable. Restore it from a backup.")


def _copies_to_read(stores: Stores, verify: bool) -> Iterator[str]:
    for batch in batches(stores.raw.copies()):
        theirs = select(copies.c.key, mails.c.size).join(mails).where(copies.c.key.in_([item.key for item in batch]))
        with stores.database.read() as connection:
            least = {key: size + _BARE_ENVELOPE_BYTES for key, size in connection.execute(theirs)}
        yield from (item.key for item in batch if verify or item.key not in least or item.size < least[item.key])


def _mail_to_read_notes_of(stores: Stores, verify: bool) -> Iterator[str]:
    for batch in batches(notes_by_mail(stores)):
        with stores.database.read() as connection:
            recorded = set(connection.scalars(select(mails.c.id).where(mails.c.id.in_([each for each, _ in batch]))))
        yield from (each for each, keys in batch if verify or each not in recorded or not all(map(is_proof, keys)))


def _damaged_key(read: Callable[[str], object], name: str) -> str | None:
    try:
        read(name)
    except Damaged as error:
        return error.key
    return None

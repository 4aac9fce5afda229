"""Chooses mail to erase, by id or by age, and says beforehand what would go with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, exists, func, select

from mailchute import clock, search
from mailchute.errors import BadInput
from mailchute.notes import Action, Note
from mailchute.queries.listing import Filter, conditions, every
from mailchute.queries.mail import find_mail, list_mail
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.tables.mail import documents, history, mails, parts
from mailchute.text import one_line
from mailchute_worker.operations.erasing import carry_out
from mailchute_worker.operations.inventory import batches
from mailchute_worker.operations.stored import copies_starting, mail_of, only_id, overlapped, start_of_id
from mailchute_worker.operations.unfinished import unfinished_erasures

_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Erasure:
    mail_id: str
    mail: Mail | None  # None where there is no record: not yet, or no longer
    documents_kept: int  # because a remaining mail links to them
    keys: tuple[str, ...] = ()  # of its copies, where they were looked for

    @property
    def documents_removed(self) -> int:
        return self.mail.document_count - self.documents_kept if self.mail else 0

    def as_json(self) -> dict[str, Any]:
        counts = {"documents_removed": self.documents_removed, "documents_kept": self.documents_kept}
        return (self.mail.as_json() if self.mail else {"id": self.mail_id}) | counts


def plan_by_id(stores: Stores, short_ids: Sequence[str]) -> list[Erasure]:
    """Also finds mail that has no record yet, and mail whose erasure was interrupted."""
    starts = list(dict.fromkeys(map(start_of_id, short_ids)))
    keys = [item.key for item in copies_starting(stores.raw, starts)]
    with stores.database.read() as connection:
        stored = [mail_of(key) for key in keys]
        ids = list(dict.fromkeys(only_id(start, stored + _recorded_ids(connection, start)) for start in starts))
        kept = _kept(connection, ids, mails.c.id.in_(ids))
        return [
            Erasure(each, find_mail(connection, each), kept.get(each, 0), tuple(k for k in keys if mail_of(k) == each))
            for each in ids
        ]


def plan_by_age(stores: Stores, wanted: Filter) -> Iterator[Erasure]:
    """Newest first, so that a document is not passed from one doomed mail to the next."""
    if wanted.until is None:
        raise BadInput("Say how old the mail must be, such as --older-than 7y or --before 2024-01-01.")
    for batch in batches(every(stores.database, list_mail, wanted), _AT_ONCE):
        with stores.database.read() as connection:
            kept = _kept(connection, [mail.id for mail in batch], and_(*conditions(connection, mails, wanted)))
        yield from (Erasure(mail.id, mail, kept.get(mail.id, 0)) for mail in batch)


def erase(stores: Stores, planned: Sequence[Erasure], actor: str) -> None:
    for batch in batches(planned, _AT_ONCE):
        _erase_batch(stores, batch, actor)
    search.forget_deleted(stores.database)


def prune(stores: Stores, wanted: Filter, actor: str, damaged: Callable[[str], None]) -> Iterator[Erasure]:
    """`damaged` is told the key of each note that it needed and could not read."""
    for batch in batches(plan_by_age(stores, wanted), _AT_ONCE):
        _erase_batch(stores, batch, actor)
        yield from batch
    for note, keys in unfinished_erasures(stores, damaged):  # copies that have no record, and what an earlier run left
        carry_out(stores, [note], keys)
    search.forget_deleted(stores.database)


def _erase_batch(stores: Stores, batch: Sequence[Erasure], actor: str) -> None:
    now = clock.now()  # a handler's clock may be ahead of this one
    times = [max(now, each.mail.received_at) if each.mail else now for each in batch]
    notes = [Note(each.mail_id, Action.ERASED, one_line(actor), at=at) for each, at in zip(batch, times, strict=True)]
    list(overlapped(stores.raw.add_note, notes))
    carry_out(stores, notes, [key for each in batch for key in each.keys])


def _recorded_ids(connection: Connection, start: str) -> list[str]:
    columns = mails.c.id, history.c.mail_id
    queries = (select(column).where(column >= start, column < start + "g").distinct().limit(2) for column in columns)
    return [found for query in queries for found in connection.scalars(query)]


def _kept(connection: Connection, mail_ids: Sequence[str], is_going: ColumnElement[bool]) -> dict[str, int]:
    stays = ~func.coalesce(is_going, False)
    is_linked = exists().where(parts.c.document_id == documents.c.id, mails.c.id == parts.c.mail_id, stays)
    counted = select(documents.c.mail_id, func.count()).where(documents.c.mail_id.in_(mail_ids), is_linked)
    return dict(connection.execute(counted.group_by(documents.c.mail_id)).all())

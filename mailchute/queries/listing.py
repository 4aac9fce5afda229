"""What lists of mail and of documents share: filters, short ids, and pages that stay quick at any depth."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, Table, func, literal, or_, select, true, tuple_

from mailchute import search
from mailchute.addresses import sender_pattern
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox
from mailchute.stores.database import Database
from mailchute.tables.mail import mails
from mailchute.text import storable
from mailchute.vocabulary import Reason, Status

SHORT_ID = 10
_PAGE = 500


@dataclass(frozen=True, slots=True)
class Filter:
    org: str | None = None
    mailbox: str | None = None
    tag: str | None = None
    status: Status | None = None
    reason: Reason | None = None
    needs_attention: bool = False  # held, failed or empty
    sender: str | None = None  # part of the From address or of the envelope sender
    text: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # not included


class Listable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def received_at(self) -> datetime: ...


Query = Select[*tuple[Any, ...]]
Record = TypeVar("Record", bound=Listable)
Position = tuple[datetime, str]  # `received_at` and `id` of the last record of the page before


def conditions(connection: Connection, table: Table, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    """`table` is mails, or documents joined to mails."""
    yield from _filters(connection, table, wanted)
    yield _match(connection, wanted).test


def page_of(
    connection: Connection, query: Query, table: Table, wanted: Filter, limit: int, before: Position | None
) -> Sequence[Row[*tuple[Any, ...]]]:
    """A search tries the latest matches first. If they fill the page, no older one belongs on it."""
    match = _match(connection, wanted)
    page = newest_first(query.where(*_filters(connection, table, wanted), match.test), table, limit, before)
    if match.fetches_all:
        end = before[0] if before else wanted.until
        reached = mails.c.received_at <= end if end else true()
        # A document has its mail's place and time. Asked of the mail, they rule out matches before the join.
        page = page.where(reached, *_own_conditions(connection, mails, replace(wanted, tag=None)))
        latest = search.latest(connection, [match.test, reached, *_filters(connection, mails, wanted)], limit, end)
        if latest is not None and len(rows := connection.execute(page.where(latest)).all()) == limit:
            return rows
    return connection.execute(page).all()


def _match(connection: Connection, wanted: Filter) -> search.Match:
    words = f"{wanted.text or ''} {_sender(wanted)}".strip()
    return search.matching(connection, words) if words else search.Match(true())


def _sender(wanted: Filter) -> str:
    return storable(wanted.sender or "").strip().lower()


def _filters(connection: Connection, table: Table, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    is_sqlite_search = connection.dialect.name == "sqlite" and bool(wanted.text or wanted.sender)
    for condition in _own_conditions(connection, table, wanted):
        # SQLite has no statistics, and would rather read a whole mailbox than look up a few matches.
        yield func.likely(condition) if is_sqlite_search else condition
    yield from _mail_conditions(wanted)


def _own_conditions(connection: Connection, table: Table, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    if wanted.org is not None:
        yield table.c.org == wanted.org
    if wanted.mailbox:
        yield table.c.mailbox_id == get_mailbox(connection, wanted.mailbox, wanted.org).id
    if wanted.tag:
        yield table.c.tag == storable(wanted.tag.lower())
    if wanted.since:
        yield table.c.received_at >= wanted.since
    if wanted.until:
        yield table.c.received_at < wanted.until


def _mail_conditions(wanted: Filter) -> Iterator[ColumnElement[bool]]:
    if wanted.reason or wanted.needs_attention or wanted.status not in (None, Status.PROCESSED):
        yield mails.c.reason.is_not(None)  # opens the small index of such mail
    if wanted.needs_attention:
        yield mails.c.status != Status.DISCARDED
    if wanted.status:
        yield mails.c.status == wanted.status
    if wanted.reason:
        yield mails.c.reason == wanted.reason
    if sender := _sender(wanted):
        columns = mails.c.from_address, mails.c.sender
        yield or_(*(func.lower(column).regexp_match(sender_pattern(sender)) for column in columns))


def newest_first(query: Query, table: Table, limit: int, before: Position | None) -> Any:
    if before:
        last = tuple_(literal(before[0], table.c.received_at.type), literal(before[1]))
        query = query.where(tuple_(table.c.received_at, table.c.id) < last)
    return query.order_by(table.c.received_at.desc(), table.c.id.desc()).limit(limit)


def every(
    database: Database,
    list_page: Callable[[Connection, Filter, int, Position | None], list[Record]],
    wanted: Filter,
    limit: int | None = None,
) -> Iterator[Record]:
    """Walks a list of any length in constant memory, holding no connection between pages."""
    before = None
    while size := _PAGE if limit is None else min(_PAGE, limit):
        with database.read() as connection:
            page = list_page(connection, wanted, size, before)
        yield from page
        if len(page) < size:
            return
        before = page[-1].received_at, page[-1].id
        limit = limit and limit - size


def full_id(connection: Connection, column: Column[str], start: str, org: str | None, what: str) -> str:
    """An id may be shortened to its first four or more characters, as in git."""
    start, found = start.strip().lower(), []
    if re.fullmatch("[0-9a-f]{4,}", start):
        query = select(column).where(column >= start, column < start + "g").limit(2)
        found = list(connection.scalars(query if org is None else query.where(column.table.c.org == org)))
    if not found:
        raise NotFound(f"There is no {what} {start!r}." + " Give four characters or more." * (len(start) < 4))
    if len(found) > 1:
        raise BadInput(f"More than one {what} starts with {start}. Give more of the id.")
    return found[0]

"""Finds documents. Their metadata is read from their mail, so it is stored once."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, select, true, update

from mailchute import clock, search
from mailchute.errors import NotFound
from mailchute.queries.listing import Filter, Position, conditions, full_id, page_of
from mailchute.records import Document
from mailchute.stores.database import Database, take_lock
from mailchute.stores.objects import Objects
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents, mailboxes, mails

_FROM_MAIL = mails.c.sender, mails.c.contacts, mails.c.subject, mails.c.body, mails.c.sent_at
_DOCUMENTS = (
    select(documents, mailboxes.c.name.label("mailbox"), *_FROM_MAIL)
    .join_from(documents, mails)
    .join(mailboxes, documents.c.mailbox_id == mailboxes.c.id)
)
_NUMBERED_AT_ONCE = 5000


def list_documents(
    connection: Connection, wanted: Filter, limit: int, before: Position | None = None, *, voided: bool = False
) -> list[Document]:
    """Documents that stand, or with `voided` those that were withdrawn."""
    query = _DOCUMENTS.where(_is_meant(wanted))
    query = query.where(documents.c.voided_at.is_not(None) if voided else documents.c.voided_at.is_(None))
    return [_document(row) for row in page_of(connection, query, documents, wanted, limit, before)]


def _is_meant(wanted: Filter) -> ColumnElement[bool]:
    words = search.query_words(wanted.text or "")
    return (mails.c.document_count <= 1) | _is_meant_among_several(words) if words else true()


def _is_meant_among_several(words: list[str]) -> ColumnElement[bool]:
    """The index finds a mail. If some of its documents have every word in their name or text, only those are meant."""
    sibling = documents.alias("sibling")
    name, is_this = func.replace(func.lower(sibling.c.name), "-", ""), sibling.c.id == documents.c.id
    among_matches = (
        select(func.max(case((is_this, 1), else_=0)))
        .select_from(sibling.outerjoin(conversions, conversions.c.document_id == sibling.c.id))
        .where(sibling.c.mail_id == documents.c.mail_id, is_this | sibling.c.voided_at.is_(None))
        .where(*(name.like(f"%{word}%") | search.has_word(conversions.c.words, word) for word in words))
    )
    return func.coalesce(among_matches.scalar_subquery(), 1) != 0  # PostgreSQL would take `= 1` for rare, and sort all


def voided_among(connection: Connection, ids: Collection[str]) -> set[str]:
    query = select(documents.c.id, documents.c.voided_at).where(documents.c.id.in_(ids))
    return {row.id for row in connection.execute(query) if row.voided_at}


def documents_by_id(connection: Connection, ids: Collection[str]) -> dict[str, Document]:
    return {row.id: _document(row) for row in connection.execute(_DOCUMENTS.where(documents.c.id.in_(ids)))}


def get_document(connection: Connection, short_id: str, org: str | None = None) -> Document:
    document_id = full_id(connection, documents.c.id, short_id, org, "document")
    if (document := documents_by_id(connection, [document_id]).get(document_id)) is None:
        raise NotFound(f"There is no document {short_id!r}.")
    return document


def content_of(objects: Objects, document: Document) -> bytes:
    if (content := objects.get(document.key)) is None:
        raise NotFound(f"The object {document.key} is missing. `mailchute reconcile --repair` stores it again.")
    return content


def document_feed(database: Database, wanted: Filter, limit: int, after: int = 0) -> list[Document]:
    """Oldest first by `feed_number`. Only committed rows get a number, so none can turn up behind a reader."""
    while _number_some(database):
        pass
    with database.read() as connection:
        query = _DOCUMENTS.where(*conditions(connection, documents, wanted), _is_meant(wanted))
        query = query.where(documents.c.feed_number > after)
        return [_document(row) for row in connection.execute(query.order_by(documents.c.feed_number).limit(limit))]


def _number_some(database: Database) -> bool:
    with database.write() as connection:
        take_lock(connection, "feed")
        # Counting from the clock keeps a reader's cursor good after the newest rows are erased, or all are rebuilt.
        last = max(connection.scalar(select(func.max(documents.c.feed_number))) or 0, _microseconds())
        new = select(documents.c.id, documents.c.received_at).where(documents.c.feed_number.is_(None))
        some = new.limit(_NUMBERED_AT_ONCE).subquery()
        ranked = select(some.c.id, func.row_number().over(order_by=some.c.received_at).label("rank")).subquery()
        number = update(documents).where(documents.c.id == ranked.c.id).values(feed_number=ranked.c.rank + last)
        return connection.execute(number).rowcount == _NUMBERED_AT_ONCE


def _microseconds() -> int:
    return int(clock.now().timestamp() * 1_000_000)


def _document(row: Row[*tuple[Any, ...]]) -> Document:
    values = row._asdict()
    sender, contacts, subject, body, sent_at = (values.pop(column.name) for column in _FROM_MAIL)
    date = clock.stamp(sent_at or row.received_at)
    return Document(**values, metadata={"sender": sender, **contacts, "subject": subject, "body": body, "date": date})

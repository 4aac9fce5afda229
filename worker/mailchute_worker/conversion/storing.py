"""Stores a document's conversion, makes it searchable and announces it, in one transaction. Safe to repeat.

Each document has its own copy of a result, so that erasing one takes nothing from another.
"""

import hashlib
from itertools import chain, islice

from sqlalchemy import Connection, exists, select

from mailchute import clock, search
from mailchute.events import EventType, document_event, outbox_tasks
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.notes import Action
from mailchute.queries.documents import content_of, documents_by_id
from mailchute.queries.mail import history_of
from mailchute.records import Document
from mailchute.stores import Stores
from mailchute.stores.database import insert_new
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents, parts
from mailchute.tasks import add_tasks
from mailchute_worker.conversion.converter import Converter
from mailchute_worker.conversion.model import Conversion

_SEARCHED_CELLS = 100_000


def convert_document(stores: Stores, converter: Converter, document_id: str) -> None:
    """The caller must hold the lane of the document's file."""
    if document := _unconverted(stores, document_id):
        content = content_of(stores.documents, document)
        method = converter.method(content, document.name, document.content_type)
        fingerprint = hashlib.sha256(f"{document.org} {document.sha256} {method}".encode()).hexdigest()
        result = _earlier(stores, fingerprint) or converter.convert(content, document.name, document.content_type)
        _store(stores, document, fingerprint, result)


def record_failure(stores: Stores, document_id: str, error: str) -> None:
    """The file was not to blame, so no other document takes this result over."""
    if document := _unconverted(stores, document_id):
        _store(stores, document, "", Conversion("none", error=error))


def _unconverted(stores: Stores, document_id: str) -> Document | None:
    with stores.database.read() as connection:
        is_done = connection.scalar(select(exists().where(conversions.c.document_id == document_id)))
        return None if is_done else documents_by_id(connection, [document_id]).get(document_id)


def _earlier(stores: Stores, fingerprint: str) -> Conversion | None:
    query = select(*conversions.c["engine", "markdown", "rows", "error"]).where(
        conversions.c.fingerprint == fingerprint
    )
    with stores.database.read() as connection:
        row = connection.execute(query.limit(1)).first()
    return None if row is None else Conversion(**row._asdict())


def _store(stores: Stores, document: Document, fingerprint: str, result: Conversion) -> None:
    words = search.words_of(_text_of(result))
    row = vars(result) | {"document_id": document.id, "fingerprint": fingerprint, "converted_at": clock.now()}
    with stores.database.write() as connection:
        if not connection.scalar(select(documents.c.id).where(documents.c.id == document.id)):
            return  # erased meanwhile
        if connection.scalar(insert_new(connection, conversions, returning="document_id"), row | {"words": words}):
            _make_searchable(connection, document, words)
            _announce(connection, document, fingerprint)


def _text_of(result: Conversion) -> str:
    if not result.rows:
        return result.markdown or ""
    cells = chain(result.rows[0], chain.from_iterable(row.values() for row in result.rows))
    return " ".join(islice(cells, _SEARCHED_CELLS))


def _make_searchable(connection: Connection, document: Document, words: str) -> None:
    """For every mail that has the file, in one order, so that two conversions cannot deadlock."""
    having = select(parts.c.mail_id).where(parts.c.document_id == document.id).distinct().order_by(parts.c.mail_id)
    for mail_id in connection.scalars(having).all() if words else ():
        search.add_words(connection, mail_id, words)


def _announce(connection: Connection, document: Document, fingerprint: str) -> None:
    mailbox = mailbox_by_id(connection, document.mailbox_id)
    event = document_event(EventType.DOCUMENT_CONVERTED, mailbox, document.mail_id, document.id)
    # Converting it again in another way is news, which listeners must not take for a retry.
    event["id"] = hashlib.sha256(f"{event['id']} {fingerprint}".encode()).hexdigest()[:32]
    add_tasks(connection, outbox_tasks(None if _was_rebuilt(connection, document) else mailbox, [event]))


def _was_rebuilt(connection: Connection, document: Document) -> bool:
    """Then an earlier database has told its mailbox."""
    notes = history_of(connection, document.mail_id)
    return any(note.action is Action.REBUILT and document.id in note.data["document_ids"] for note in notes)

"""A mailbox's processed mail as inbox rows, from the records alone: nothing is read or converted here."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from mailchute import clock
from mailchute.mailboxes.directory import get_mailbox
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.conversions import conversions_of
from mailchute.queries.listing import newest_first
from mailchute.records import document_key
from mailchute.stores import Stores
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents, mails, parts
from mailchute.vocabulary import Status, Verdict

InboxRow = dict[str, Any]

_PENDING = "The file is not converted yet. A worker will do that, and `mailchute inbox` does it at once."
_OFF = "The file was not converted, because MAILCHUTE_CONVERT is off. Its bytes are stored under `storedName`."
_STANDS = parts.c.document_id.is_not(None) & documents.c.voided_at.is_(None)
_MAIL = select(*mails.c["id", "contacts", "subject", "sent_at", "received_at", "body", "message_id"])
_ATTACHMENTS = (
    select(*parts.c["name", "size", "content_type", "detail", "document_id"])
    .outerjoin_from(parts, documents)
    .where(_STANDS | (parts.c.verdict == Verdict.REJECTED))
    .order_by(parts.c.position)
)


def inbox_rows(stores: Stores, name: str, org: str | None = None, limit: int | None = None) -> Iterator[InboxRow]:
    """Newest first, at most the mailbox's `max_emails`. An unknown mailbox is refused before the first row."""
    with stores.database.read() as connection:
        mailbox = get_mailbox(connection, name, org)
        mail_ids = newest_mail(connection, mailbox, limit)
    return rows_of(stores, mailbox, mail_ids)


def newest_mail(
    connection: Connection, mailbox: Mailbox, limit: int | None = None, as_of: datetime | None = None
) -> list[str]:
    query = select(mails.c.id).where(mails.c.mailbox_id == mailbox.id, mails.c.status == Status.PROCESSED)
    query = query.where(mails.c.received_at <= as_of) if as_of else query
    most = min(limit or mailbox.max_emails, mailbox.max_emails)
    return list(connection.scalars(newest_first(query, mails, most, None)))


def rows_of(stores: Stores, mailbox: Mailbox, mail_ids: Sequence[str]) -> Iterator[InboxRow]:
    """One mail at a time, since each result may be 32 MiB. Erased mail is left out."""
    excuse = _PENDING if stores.settings.convert else _OFF
    for mail_id in mail_ids:
        with stores.database.read() as connection:
            mail = connection.execute(_MAIL.where(mails.c.id == mail_id)).first()
            attachments = _attachments(connection, mailbox, mail_id, excuse) if mailbox.include_attachments else []
        if mail:
            yield _row(mail) | {"attachments": attachments}


def unconverted(connection: Connection, mailbox: Mailbox, mail_ids: Sequence[str]) -> list[str]:
    """The documents whose results the rows of this mail would lack."""
    is_converted = exists().where(conversions.c.document_id == documents.c.id)
    query = select(documents.c.id).join_from(parts, documents).where(parts.c.mail_id.in_(mail_ids), _STANDS)
    return list(connection.scalars(query.where(~is_converted))) if mailbox.include_attachments else []


def _row(mail: Row[*tuple[Any, ...]]) -> InboxRow:
    return {
        "id": mail.id,
        "from": ", ".join(mail.contacts["from"]),
        "subject": mail.subject,
        "sent": clock.stamp(mail.sent_at or mail.received_at),
        "body": mail.body,
        "to": mail.contacts["to"],
        "cc": mail.contacts["cc"],
        "messageId": mail.message_id,
    }


def _attachments(connection: Connection, mailbox: Mailbox, mail_id: str, excuse: str) -> list[dict[str, Any]]:
    found = connection.execute(_ATTACHMENTS.where(parts.c.mail_id == mail_id)).all()
    converted = conversions_of(connection, [part.document_id for part in found if part.document_id]) if found else {}

    def result(part: Row[*tuple[Any, ...]]) -> dict[str, Any]:
        if part.document_id in converted:
            return converted[part.document_id].result
        return {"parseEngine": "none", "parseError": excuse if part.document_id else part.detail}

    return [_described(part, mailbox) | result(part) for part in found]


def _described(part: Row[*tuple[Any, ...]], mailbox: Mailbox) -> dict[str, Any]:
    return {
        "name": part.name,
        "extension": PurePosixPath(part.name).suffix[1:].lower(),
        "size": part.size,
        "contentType": part.content_type,
        "storedName": document_key(mailbox.org, mailbox.id, part.document_id) if part.document_id else "",
        "documentId": part.document_id,
    }

"""Makes the one work item of a mail: parsed, raw or failed."""

import hashlib
import json
import re
from typing import Any

from sqlalchemy import Connection, or_, update

from mailchute import clock
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.mail import raw_copy
from mailchute.records import Mail
from mailchute.stores.database import insert_new
from mailchute.tables.handoff import work_items
from mailchute.text import storable
from mailchute.vocabulary import Status
from mailchute_worker.handoff.leasing import WAITING
from mailchute_worker.processing import Processor
from mailchute_worker.reading import Contact, Headers, Reading, read_headers

Item = dict[str, Any]  # a row of `work_items`
Payload = dict[str, Any]
_DECLARED_CHARSET = re.compile(r"""(<meta\s[^<>]*?charset\s*=\s*["']?)[\w.:-]+""", re.IGNORECASE)


def make_item(processor: Processor, mailbox: Mailbox, mail: Mail) -> Item:
    copy, has_failed = raw_copy(processor.stores.raw, mail), mail.status is Status.FAILED
    # A failed mail is not read again: reading it may be the very thing that brought a worker down.
    reading = Reading(read_headers(copy.content)) if has_failed else processor.read(copy, mailbox)
    email = _email(reading.headers, mail)
    if mailbox.parse_mail:
        kind, payload = "parsed", dict[str, Any](email=email | {"text": reading.text})
    else:
        kind, payload = "raw", {"rawEmail": storable(copy.content.decode(errors="replace"))}
    failure = mail.detail if has_failed else reading.failure and reading.failure.detail
    if failure := failure or _why_too_large(payload, mailbox.max_payload_bytes):
        kind, payload = "failed", {"failedEmail": email, "errors": [{"message": failure}]}
    html = reading.html and _DECLARED_CHARSET.sub(r"\1utf-8", reading.html)  # as which it is handed out
    content = {"kind": kind, "payload": payload, "html": html, "mail_failed": has_failed}
    return _identity(mailbox, mail) | content | WAITING | {"attempts": 0, "error": None}


def store_item(connection: Connection, item: Item) -> bool:
    """False if its mail has one already."""
    return connection.execute(insert_new(connection, work_items, returning="id"), item).first() is not None


def replace_item(connection: Connection, item: Item) -> bool:
    """The mail's item waits again, as made now. False while a consumer holds it."""
    is_free = or_(work_items.c.leased_until.is_(None), work_items.c.leased_until <= clock.now())
    return bool(
        connection.execute(update(work_items).where(work_items.c.id == item["id"], is_free).values(item)).rowcount
    )


def _identity(mailbox: Mailbox, mail: Mail) -> Item:
    own = {"id": hashlib.sha256(f"work item {mail.id}".encode()).hexdigest()[:32], "received_at": mail.received_at}
    return own | {"mail_id": mail.id, "mailbox_id": mailbox.id, "org": mailbox.org}


def _email(headers: Headers, mail: Mail) -> Payload:
    return {
        "from": _address(headers.from_[0] if headers.from_ else Contact("", mail.sender)),
        "to": [_address(contact) for contact in headers.to],
        "cc": [_address(contact) for contact in headers.cc],
        "bcc": [],
        "replyTo": _address(headers.reply_to[0]) if headers.reply_to else None,
        "date": clock.stamp(headers.date or mail.received_at),
        "subject": headers.subject,
        "messageId": headers.message_id,
    }


def _address(contact: Contact) -> dict[str, str]:
    return {"address": contact.address, "name": contact.name}


def _why_too_large(payload: Payload, limit: int) -> str | None:
    size = len(json.dumps(payload, ensure_ascii=False).encode())
    return f"Payload too large, {size} bytes, maximum size: {limit}" if size > limit else None

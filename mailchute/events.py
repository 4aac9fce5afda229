"""Events, and the outbox: tasks that are written in the transaction whose result they announce."""

import hashlib
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection

from mailchute import clock
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.documents import documents_by_id
from mailchute.records import Mail, Part
from mailchute.tasks import Task

Event = dict[str, Any]  # id, type, time, mailbox, mail_id, and either data or document_id

PUBLISH = "publish"  # the kind of task that sends an event to the broker
CALL = "call"  # and to the mailbox's own target for events
NOTICE = "notice"  # and to the mailbox's people


class EventType(StrEnum):
    DOCUMENT_CREATED = "document.created"
    DOCUMENT_CONVERTED = "document.converted"
    DOCUMENT_VOIDED = "document.voided"
    MAIL_HELD = "mail.held"
    MAIL_FAILED = "mail.failed"
    MAIL_EMPTY = "mail.empty"
    PART_REJECTED = "part.rejected"


def document_event(kind: EventType, mailbox: Mailbox, mail_id: str, document_id: str) -> Event:
    """Holds only a pointer until it is sent, since each document repeats its mail's body."""
    return _event(kind, mailbox.name, mail_id, document_id) | {"document_id": document_id}


def mail_event(kind: EventType, mail: Mail) -> Event:
    return _event(kind, mail.mailbox, mail.id, mail.id) | {"data": mail.as_json()}


def part_event(mail: Mail, part: Part) -> Event:
    subject = f"{mail.id} {part.sha256} {part.occurrence}"
    return _event(EventType.PART_REJECTED, mail.mailbox, mail.id, subject) | {"data": part.as_json()}


def outbox_tasks(mailbox: Mailbox | None, events: Sequence[Event]) -> list[Task]:
    """One task for each event and each listener, so that none waits for another."""
    outbox = [Task(PUBLISH, event["id"], event) for event in events]
    if mailbox and (mailbox.event_url or mailbox.event_command):
        outbox += [_for_mailbox(CALL, mailbox, event) for event in events]
    if mailbox and mailbox.notify:
        outbox += [_for_mailbox(NOTICE, mailbox, event) for event in events if "data" in event]
    return outbox


def completed(connection: Connection, events: Sequence[Event], bucket: str) -> list[Event]:
    """The events as listeners get them, less those whose document was erased meanwhile."""
    found = documents_by_id(connection, [event["document_id"] for event in events if "data" not in event])
    return [
        {key: event[key] for key in ("id", "type", "time", "mailbox")}
        | {"data": event.get("data") or found[event["document_id"]].as_json(bucket)}
        for event in events
        if "data" in event or event["document_id"] in found
    ]


def _for_mailbox(kind: str, mailbox: Mailbox, event: Event) -> Task:
    return Task(kind, event["id"], event | {"mailbox_id": mailbox.id}, lane=f"{kind} {mailbox.id}")


def _event(kind: EventType, mailbox: str | None, mail_id: str, subject: str) -> Event:
    event_id = hashlib.sha256(f"{kind} {subject}".encode()).hexdigest()[:32]
    return {"id": event_id, "type": kind, "time": clock.stamp(clock.now()), "mailbox": mailbox, "mail_id": mail_id}

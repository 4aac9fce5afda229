"""Mail, parts and documents as they are recorded, and as `--json`, the API and events show them.

The life of a mail: it is accepted into the raw store and has no record yet. A worker judges it `processed`, `held`
or `failed`. A held or failed mail is judged again by a replay, a release or a further copy, or a person has it
`discarded`. A mail that gave documents stays processed; a replay can only add to them.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mailchute import clock
from mailchute.vocabulary import Reason, Status, Verdict


@dataclass(frozen=True, slots=True)
class Mail:
    id: str
    revision: int
    mailbox_id: str | None
    org: str | None
    mailbox: str | None
    recipient: str
    tag: str
    sender: str  # the envelope's
    from_address: str
    contacts: dict[str, list[str]]  # from, to and cc
    subject: str
    message_id: str
    sent_at: datetime | None
    received_at: datetime
    judged_at: datetime
    status: Status
    reason: Reason | None
    detail: str | None
    verified_by: str | None
    raw_key: str
    size: int
    part_count: int
    document_count: int

    @property
    def needs_attention(self) -> bool:
        """Held, failed or empty. Only such mail can be discarded."""
        return self.status in (Status.HELD, Status.FAILED) or self.reason is Reason.NO_DOCUMENTS

    def is_empty(self, parts: "list[Part]") -> bool:
        """It gave neither a document nor a duplicate."""
        return self.reason is Reason.NO_DOCUMENTS and not any(part.document_id for part in parts)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "mailbox": self.mailbox,
            "status": self.status,
            "reason": self.reason,
            "detail": self.detail,
            "sender": self.sender,
            "from": self.from_address,
            "recipient": self.recipient,
            "tag": self.tag,
            "subject": self.subject,
            "message_id": self.message_id,
            "date": clock.stamp(self.sent_at or self.received_at),
            "received_at": clock.stamp(self.received_at),
            "verified_by": self.verified_by,
            "size": self.size,
            "part_count": self.part_count,
            "document_count": self.document_count,
            "raw_key": self.raw_key,
        }


@dataclass(frozen=True, slots=True)
class Part:
    mail_id: str
    position: int
    name: str
    content_type: str
    size: int
    sha256: str
    occurrence: int  # with sha256 it names the part across replays, in which positions may shift
    path: list[str]
    locked: bool
    verdict: Verdict
    reason: Reason | None
    detail: str | None
    document_id: str | None  # for a duplicate, the first document

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__ if name != "occurrence"}


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    mail_id: str
    mailbox_id: str
    org: str
    mailbox: str
    tag: str
    name: str
    content_type: str
    size: int
    sha256: str
    locked: bool
    received_at: datetime
    voided_at: datetime | None
    feed_number: int | None
    metadata: dict[str, Any]

    @property
    def key(self) -> str:
        return document_key(self.org, self.mailbox_id, self.id)

    def as_json(self, bucket: str) -> dict[str, Any]:
        shown = ("id", "mail_id", "mailbox", "tag", "name", "content_type", "size", "sha256", "locked", "metadata")
        return {name: getattr(self, name) for name in shown} | {
            "received_at": clock.stamp(self.received_at),
            "voided_at": self.voided_at and clock.stamp(self.voided_at),
            "bucket": bucket,
            "key": self.key,
        }


def document_key(org: str, mailbox_id: str, document_id: str) -> str:
    return f"documents/{org}/{mailbox_id}/{document_id}"

"""The stable codes that tables, commands, events and docs share."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """What became of a mail."""

    PROCESSED = "processed"
    HELD = "held"
    DISCARDED = "discarded"
    FAILED = "failed"


class Verdict(StrEnum):
    """What became of a part."""

    DOCUMENT = "document"
    DUPLICATE = "duplicate"
    SKIPPED = "skipped"
    REJECTED = "rejected"
    OPENED = "opened"


class Reason(StrEnum):
    # Of a mail
    UNKNOWN_MAILBOX = "unknown_mailbox"
    SENDER_NOT_WHITELISTED = "sender_not_whitelisted"
    SENDER_UNVERIFIED = "sender_unverified"
    DNS_UNAVAILABLE = "dns_unavailable"
    DISPOSABLE_DOMAIN = "disposable_domain"
    TAG_NOT_ENABLED = "tag_not_enabled"
    NO_DOCUMENTS = "no_documents"
    UNREADABLE = "unreadable"
    DISCARDED = "discarded"
    # Of a mail or a part
    LIMIT_EXCEEDED = "limit_exceeded"
    # Of a part
    TYPE_NOT_ACCEPTED = "type_not_accepted"
    TOO_LARGE = "too_large"
    EMPTY_FILE = "empty_file"
    INLINE_IMAGE = "inline_image"
    SIGNATURE = "signature"
    SYSTEM_FILE = "system_file"
    ENCRYPTED = "encrypted"
    BROKEN_FILE = "broken_file"
    BROKEN_WRAPPER = "broken_wrapper"
    WRAPPER = "wrapper"
    SAME_FILE = "same_file"
    MAIL_NOT_PROCESSED = "mail_not_processed"
    PROMOTED = "promoted"


@dataclass(frozen=True, slots=True)
class Why:
    """A reason for programs beside a sentence for people."""

    reason: Reason
    detail: str


class Output(StrEnum):
    """What a mailbox makes of its mail."""

    DOCUMENTS = "documents"
    INBOX = "inbox"
    WORK_ITEMS = "work-items"

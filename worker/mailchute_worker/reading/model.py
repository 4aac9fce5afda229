"""What reading a mail takes and gives. Every string in a result is safe to store."""

from dataclasses import dataclass
from datetime import datetime

from mailchute.file_types import DEFAULT_TYPES
from mailchute.vocabulary import Verdict, Why


@dataclass(frozen=True, slots=True)
class FileRules:
    """Which files a mailbox takes."""

    types: tuple[str, ...] = DEFAULT_TYPES
    max_file_bytes: int | None = 10 << 20
    open_zip: bool = True
    body_as_document: bool = False  # only for mail in which no file became a document


@dataclass(frozen=True, slots=True)
class Contact:
    name: str
    address: str


@dataclass(frozen=True, slots=True)
class Headers:
    subject: str = ""
    message_id: str = ""  # no brackets
    date: datetime | None = None  # UTC
    from_: tuple[Contact, ...] = ()
    to: tuple[Contact, ...] = ()
    cc: tuple[Contact, ...] = ()
    reply_to: tuple[Contact, ...] = ()
    author: str | None = None  # the address of the one From header, if it holds exactly one beyond doubt
    automatic: bool = False  # from a robot or a list, so never to be answered (RFC 3834, section 2)


@dataclass(frozen=True, slots=True)
class FoundFile:
    name: str
    content_type: str  # sniffed
    size: int
    sha256: str  # empty where there is no content
    content: bytes | None  # None where the bytes cannot be had: a locked ZIP member, or one past a limit
    path: tuple[str, ...]  # names of the wrappers around it, outermost first
    verdict: Verdict  # never DUPLICATE, which only the records can tell
    why: Why | None  # None for a document
    locked: bool = False  # a password-protected PDF
    content_id: str = ""


@dataclass(frozen=True, slots=True)
class Reading:
    headers: Headers
    text: str = ""  # made from the HTML where the mail has no plain text
    html: str | None = None
    files: tuple[FoundFile, ...] = ()
    failure: Why | None = None  # the mail as a whole is unreadable or past a limit

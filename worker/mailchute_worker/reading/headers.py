"""Reads a mail's own headers as senders write them. Of a repeated field the first counts; address lists add up."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from mailchute.text import one_line
from mailchute_worker.reading.charsets import decode_words, header_text
from mailchute_worker.reading.contacts import read_author, read_contacts
from mailchute_worker.reading.header_block import HeaderBlock
from mailchute_worker.reading.model import Headers

_LONGEST_LINE = 998  # RFC 5322, section 2.1.1
_CONTACT_FIELDS = ("from", "to", "cc", "reply-to")
_ROBOT_SIGNS = {
    "auto-submitted": rb"(?!\s*no\b)",
    "precedence": rb"\s*(?:bulk|list|junk|auto.reply)",
    "x-auto-response-suppress": rb".*\b(?:all|autoreply)\b",
    "x-autoreply": rb"",
    "x-autorespond": rb"",
    "list-id": rb"",
    "list-unsubscribe": rb"",
    "return-path": rb"\s*<\s*>",
    "content-type": rb"\s*multipart/report",
    "from": rb"(?:.*[\s<])?(?:mailer-daemon|(?:do[._-]?not|no)[._-]?reply)@",
}
_ROBOT_PATTERNS = {name: re.compile(sign, re.IGNORECASE | re.DOTALL) for name, sign in _ROBOT_SIGNS.items()}
_FIELDS = frozenset({"subject", "message-id", "date", *_CONTACT_FIELDS, *_ROBOT_SIGNS})
_CHARSET = re.compile(rb'charset="?([\w-]+)', re.IGNORECASE)
_BRACKETED = re.compile(r"<([^<>]+)>")


def headers_of(block: HeaderBlock) -> Headers:
    fields = block.fields(_FIELDS)
    first = {name: values[0][: 16 * _LONGEST_LINE] for name, values in fields.items()}
    declared = _CHARSET.search(first.get("content-type", b""))
    charset = declared[1].decode() if declared else ""
    from_, to, cc, reply_to = (read_contacts(fields[n], charset) if n in fields else () for n in _CONTACT_FIELDS)
    return Headers(
        subject=_subject(header_text(first.get("subject", b""), charset)),
        message_id=bare_id(header_text(first.get("message-id", b""))),
        date=_date(header_text(first.get("date", b"")[:200])),
        from_=from_,
        to=to,
        cc=cc,
        reply_to=reply_to,
        author=read_author(block, fields.get("from", []), charset),
        automatic=any(sign.match(first[name]) for name, sign in _ROBOT_PATTERNS.items() if name in first),
    )


def bare_id(value: str) -> str:
    """A Message-ID or Content-ID without its brackets, cut so that a database can index it."""
    bracketed = _BRACKETED.search(value)
    return one_line(bracketed[1] if bracketed else value.strip("<> ")).encode()[:_LONGEST_LINE].decode(errors="ignore")


def _subject(value: str) -> str:
    return unicodedata.normalize("NFC", one_line(decode_words(value))[:_LONGEST_LINE])


def _date(value: str) -> datetime | None:
    for parse in parsedate_to_datetime, datetime.fromisoformat:
        with suppress(ValueError, OverflowError, IndexError):
            date = parse(value)
            date = date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
            return date if 1900 <= date.year < 9999 else None
    return None

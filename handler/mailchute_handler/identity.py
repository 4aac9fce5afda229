"""Names a mail, and one copy of it. Stored records depend on the mail's id, so how it is made must never change."""

import hashlib
import json
import re

from mailchute.addresses import without_stamps
from mailchute.envelope import Envelope

_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+(?:From (?![ \t]*:)[^\r\n]*+\r?\n)?")  # what saving to a file adds
_FIELD = rb"[ \t]*+:((?:[^\r\n]++|(?:\r\n?|\n)[ \t])*+)"
# The header ends at the first line that is no field, so whatever follows counts, with or without an empty line.
_HEADER = re.compile(rb"(?:[!-9;-~]++" + _FIELD + rb"(?:\r\n?|\n|\Z))*+")
_NAMING_FIELD = re.compile(rb"(?<![^\r\n])(message-id|from|date|subject)" + _FIELD, re.IGNORECASE)
_CHUNK = 1 << 18


def identify(content: bytes, envelope: Envelope) -> tuple[str, str]:
    """The mail's id, which a sender's retry shares, and the copy's hash, which only a retry by Postfix shares."""
    header_start = _end_of(_LEAD_IN, content, 0)
    body_start = _end_of(_HEADER, content, header_start)
    header, body = content[header_start:body_start], _body_digest(content, body_start)
    mail_id = _digest(without_stamps(envelope.sender), envelope.recipient.lower(), _naming_fields(header), body)
    route = envelope.sender, envelope.client_address, envelope.client_helo, envelope.vouched, envelope.from_this_machine
    return mail_id[:32], _digest(route, hashlib.sha256(header).hexdigest(), body, len(content))[:16]


def _naming_fields(header: bytes) -> list[tuple[str, str]]:
    """Relays fold and reorder fields."""
    fields = [(name.lower(), b" ".join(value.split())) for name, value in _NAMING_FIELD.findall(header)]
    return [(name.decode(), value.decode("latin-1")) for name, value in sorted(fields, key=lambda field: field[0])]


def _body_digest(content: bytes, start: int) -> str:
    """Blind to the style of line ends, and to the empty last lines that SMTP and mbox files add."""
    end = len(content)
    while end > start and content[end - 1] in b"\r\n":
        tail = content[max(start, end - _CHUNK // 64) : end]
        end -= len(tail) - len(tail.rstrip(b"\r\n"))
    digest = hashlib.sha256()
    for position in range(start, end, _CHUNK):
        digest.update(content[position : min(position + _CHUNK, end)].replace(b"\r", b""))
    return digest.hexdigest()


def _end_of(pattern: re.Pattern[bytes], content: bytes, start: int) -> int:
    found = pattern.match(content, start)
    return found.end() if found else start


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()

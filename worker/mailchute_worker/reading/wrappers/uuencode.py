"""Finds uuencoded files in a mail's text, as old ERP systems and `uuencode | mail` scripts send them."""

import binascii
import re
from html import unescape

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import header_text
from mailchute_worker.reading.contents import Attachment
from mailchute_worker.reading.transfer import decode_base64

_BEGIN = re.compile(
    rb"begin(?<![^\n]begin)(?P<base64>-base64)? +[0-7]{3,6} +(?P<name>[^\r\n]{1,1000})(?:\r?\n){1,3}"
    rb"(?=(?(base64)[A-Za-z0-9+/=]{4,1000}|[!-M][ -`]{1,62})\r?\n)"
)
_MENTION = re.compile(rb"begin(?:-base64)? +[0-7]{3,6} ")
_LINE_BREAK = re.compile(r"<(?:br|/?p|/?div|/?pre)\b[^<>]{0,200}>\s*", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"&#\d{10}")  # `unescape` raises on thousands of digits
_BASE64_LINES = re.compile(rb"[A-Za-z0-9+/=\r\n]*?\n====[ \t]*(?:\r?\n|\Z)")
_DATA_END = re.compile(rb"\n(?!M[ -`]{0,62}\r?\n)")  # M marks a full line, and only the last is shorter
_LAST_LINES = re.compile(rb"((?:[!-M][ -`]{0,62}\r?\n){0,2000})(?:[` ]?\r?\n){0,2}end[ \t]*(?:\r?\n|\Z)")
_CUT_SHORT = Why(Reason.BROKEN_FILE, "This uuencoded file breaks off before its end. Ask the sender to send it again.")


def split_uuencoded(text: bytes, budget: Budget) -> tuple[bytes, list[Attachment]]:
    """The text without its files, and the files."""
    kept, files, position = [], [], 0
    while begin := _BEGIN.search(text, position):
        kept.append(text[position : begin.start()])
        content, position = _read_base64(text, begin.end()) if begin["base64"] else _read(text, begin.end(), budget)
        files.append(Attachment(header_text(begin["name"]), content, refusal=_CUT_SHORT if content is None else None))
        budget.check_parts(len(files))
    return b"".join([*kept, text[position:]]), files


def split_uuencoded_html(html: bytes, budget: Budget) -> tuple[bytes, list[Attachment]]:
    """Scripts append the lines to their HTML as they are. Gateways that turn text into HTML escape them."""
    if not _MENTION.search(html):
        return html, []
    rest, files = split_uuencoded(html, budget)
    if any(file.content for file in files):
        return rest, files
    text = unescape(_LONG_NUMBER.sub("", _LINE_BREAK.sub("\n", html.decode(errors="replace"))))
    return html, split_uuencoded(text.replace("\xa0", " ").encode(errors="replace"), budget)[1] or files


def _read(text: bytes, start: int, budget: Budget) -> tuple[bytes | None, int]:
    """The file, unless it is cut short, and where the text goes on."""
    full_lines = _DATA_END.search(text, start - 1)
    position = full_lines.end() if full_lines else len(text)
    if not (last := _LAST_LINES.match(text, position)):
        return None, position
    data = text[start : last.end(1)]
    budget.spend_records(max(data.count(b"\n") - len(data) // 30, 0))  # lines too short to be worth their time
    return b"".join(map(_decode_line, data.splitlines())), last.end()


def _read_base64(text: bytes, start: int) -> tuple[bytes | None, int]:
    """What `uuencode -m` writes ends with a line of four equals signs."""
    if lines := _BASE64_LINES.match(text, start):
        return decode_base64(lines[0]), lines.end()
    return None, start


def _decode_line(line: bytes) -> bytes:
    """The first character gives the length. What some encoders write past it is dropped."""
    return binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3])

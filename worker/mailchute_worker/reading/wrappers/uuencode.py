"""Finds uuencoded files in a mail's text, as old ERP systems and `uuencode | mail` scripts send them."""

import binascii
import re

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import header_text
from mailchute_worker.reading.contents import Attachment

_BEGIN = re.compile(rb"begin(?<![^\n]begin) [0-7]{3,4} ([^\r\n]{1,1000})\r?\n(?=[!-M][ -`]{1,62}\r?\n)")
_DATA_END = re.compile(rb"\n(?!M[ -`]{0,62}\r?\n)")  # M marks a full line, and only the last is shorter
_LAST_LINES = re.compile(rb"((?:[!-M][ -`]{0,62}\r?\n){0,2000})(?:[` ]?\r?\n){0,2}end[ \t]*(?:\r?\n|\Z)")
_CUT_SHORT = Why(Reason.BROKEN_FILE, "This uuencoded file breaks off before its end. Ask the sender to send it again.")


def split_uuencoded(text: bytes, budget: Budget) -> tuple[bytes, list[Attachment]]:
    """The text without its files, and the files."""
    kept, files, position = [], [], 0
    while begin := _BEGIN.search(text, position):
        kept.append(text[position : begin.start()])
        full_lines = _DATA_END.search(text, begin.end() - 1)
        position = full_lines.end() if full_lines else len(text)
        if last := _LAST_LINES.match(text, position):
            data = text[begin.end() : last.end(1)]
            budget.spend_records(max(data.count(b"\n") - len(data) // 30, 0))  # lines too short to be worth their time
            files.append(Attachment(header_text(begin[1]), b"".join(map(_decode_line, data.splitlines()))))
            position = last.end()
        else:
            files.append(Attachment(header_text(begin[1]), None, refusal=_CUT_SHORT))
        budget.check_parts(len(files))
    return b"".join([*kept, text[position:]]), files


def _decode_line(line: bytes) -> bytes:
    """The first character gives the length. What some encoders write past it is dropped."""
    return binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3])

"""Finds where a header block ends and picks fields out of it, at a cost that a flood of other lines barely raises."""

import codecs
import re
from dataclasses import dataclass
from functools import lru_cache

_MOST_REPEATS = 20
# Some mailers fold a parameter onto a new line and forget to indent it.
_CONTINUED = rb"[ \t]|(?:boundary|charset|(?:file)?name[*\d]{0,5})="
_FIELD_END = re.compile(rb"\n(?!%b)" % _CONTINUED, re.IGNORECASE)
_BROKEN_LINE = re.compile(rb"\n(?![!-9;-~]+[ \t]*:|%b)" % _CONTINUED, re.IGNORECASE)
_BLOCK_END = re.compile(rb"\n(?:\r?\n|(?=--))")
_CONTENT_FIELD = re.compile(rb"\ncontent-[a-z-]+:", re.IGNORECASE)
_MAIL_FIELD = re.compile(rb"\n(?:content-[a-z-]+|from|to|subject|date|message-id):", re.IGNORECASE)
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:>?From (?![ \t]*:)[^\r\n]*\r?\n)?")


@dataclass(frozen=True, slots=True)
class HeaderBlock:
    lines: bytes  # with a line feed before each
    body_start: int
    regular: bool  # nothing but fields, up to an empty line or the end

    def fields(self, names: frozenset[str]) -> dict[str, list[bytes]]:
        """The folded values of the fields with these lower-case names."""
        found: dict[str, list[bytes]] = {}
        position = 0
        while names and (field := _field_start(names).search(self.lines, position)):
            end = _FIELD_END.search(self.lines, field.end())
            position = end.start() if end else len(self.lines)
            values = found.setdefault(name := field[1].decode().lower(), [])
            values.append(self.lines[field.end() : position])
            if len(values) == _MOST_REPEATS:
                names -= {name}
        return found


def as_sent(raw: bytes) -> bytes:
    """Undoes what saving a mail as a file does: UTF-16, odd line ends, and a BOM, blank lines or mbox line in front."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    first_feed = raw.find(b"\n")
    if first_feed in (-1, len(raw) - 1):
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    elif raw.endswith(b"\r\r", 0, first_feed):
        raw = raw.replace(b"\r\r\n", b"\r\n")
    lead_in = _LEAD_IN.match(raw)
    return raw[lead_in.end() :] if lead_in else raw


def header_block(raw: bytes, start: int = 0) -> HeaderBlock:
    """The block of the mail itself, or of the part that starts after the line feed before `start`."""
    found = _BLOCK_END.search(raw, max(start - 1, 0))
    end, body_start = found.span() if found else (len(raw) - raw.endswith(b"\n"), len(raw))
    lines = raw[start - 1 : end] if start else b"\n" + raw[:end]
    broken = _BROKEN_LINE.search(lines)
    if broken and not (_CONTENT_FIELD if start else _MAIL_FIELD).search(lines, broken.end()):
        return HeaderBlock(lines[: broken.start()], start + broken.start(), regular=False)  # the empty line is missing
    return HeaderBlock(lines, body_start, regular=not broken and (not found or found[0] != b"\n"))


def shortened(value: bytes, most: int) -> bytes:
    """Loses the middle, since the end of a value may hold a file's extension or a closing quote."""
    return value if len(value) <= most else value[: most * 3 // 4] + value[-most // 4 :]


@lru_cache(maxsize=64)
def _field_start(names: frozenset[str]) -> re.Pattern[bytes]:
    return re.compile(rb"\n(%b)[ \t]*:" % "|".join(sorted(names)).encode(), re.IGNORECASE)

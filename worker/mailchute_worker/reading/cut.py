"""Cuts the bodies out of a mail, so that the MIME parser never splits them into lines.

What is left is a skeleton: each part's Content-* fields, and in place of its body a number, under which the body's
span in the mail is kept. An attached mail is one body. Boundaries are renamed after their depth, because the parser
compiles a pattern for each new one. Limits are checked on the way, before the parser has spent anything.
"""

import re
from dataclasses import dataclass, field

from mailparser.utils import RecoveringMessage

from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import header_text
from mailchute_worker.reading.header_block import HeaderBlock, header_block, shortened
from mailchute_worker.reading.stray_headers import stray_block

_FIELDS = frozenset(
    {"content-type", "content-disposition", "content-transfer-encoding", "content-id", "content-location"}
)
_LONGEST_FIELD = 4096
_MOST_PARAMETERS = 80  # the parser's time grows with their square
_WINDOW = 1024
_DASHED_LINE = re.compile(rb"\n--([^\r\n][^\n]*)")
_MULTIPART = re.compile(r"multipart/[\w-]*", re.IGNORECASE)
_USUAL_BOUNDARY = re.compile(r'multipart/[\w-]+;\s*boundary=(?:"([^"\\<]*[^"\\\s])"|([\w=.-]+))')
_UNDECLARED_BOUNDARY = re.compile(rb"\n--(\S{1,200})[ \t\r]*\ncontent-", re.IGNORECASE)


@dataclass(slots=True)
class Skeleton:
    lines: list[str] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)
    unterminated: bool = False  # the mail ends inside its last body, with no closing boundary or padding


def cut_bodies(raw: bytes, budget: Budget) -> Skeleton:
    cutter = _Cutter(raw)
    start: int | None = 0
    entities = 0
    while start is not None:
        start = cutter.pass_delimiters(cutter.cut_entity(start))
        budget.check_mime(entities := entities + 1, len(cutter.boundaries))
    return cutter.skeleton


class _Cutter:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.skeleton = Skeleton()
        self.boundaries: list[bytes] = []  # of the open multiparts, outermost first
        self._delimiters: dict[bytes, tuple[int, bool]] = {}  # a line less its dashes: its depth, whether it closes
        self._kinds: dict[int, str] = {}  # of the multipart at each depth

    def cut_entity(self, start: int) -> re.Match[bytes] | None:
        """Handles the headers at `start` and what follows them, and returns the delimiter that ends it."""
        block, fields = self._headers(start)
        multipart = _MULTIPART.match(fields.get("content-type", ""))
        if multipart and (first := self._open_multipart(fields["content-type"], block.body_start)):
            self.skeleton.lines += f"content-type: {multipart[0]}; boundary={len(self.boundaries)}", ""
            self._kinds[len(self.boundaries)] = multipart[0].lower()
            return first
        self.skeleton.lines += [f"{name}: {value}" for name, value in fields.items()]
        return self._cut_body(block.body_start)

    def pass_delimiters(self, delimiter: re.Match[bytes] | None) -> int | None:
        """Goes past closing delimiters and their epilogues, and returns where the next part starts."""
        while delimiter:
            depth, closes = self._delimiters[delimiter[1].rstrip()]
            if not closes:
                self._set_boundaries(self.boundaries[:depth])
                self.skeleton.lines.append(f"--{depth}")
                return delimiter.end() + 1 if delimiter.end() < len(self.raw) else None
            # The outermost stays open: gateways append parts after its end.
            self._set_boundaries(self.boundaries[: max(depth - 1, 1)])
            if depth == 1:
                self._delimiters.pop(self.boundaries[0] + b"--")
            delimiter = self._next_delimiter(delimiter.end())
        return None

    def _headers(self, start: int) -> tuple[HeaderBlock, dict[str, str]]:
        block = header_block(self.raw, start)
        fields = block.fields(_FIELDS)
        untyped = "content-type" not in fields and self._kinds.get(len(self.boundaries)) != "multipart/digest"
        if untyped and (stray := stray_block(self.raw, block)):
            block, fields = stray, fields | stray.fields(_FIELDS)
        return block, {name: _bounded(values[0]) for name, values in fields.items()}

    def _open_multipart(self, content_type: str, start: int) -> re.Match[bytes] | None:
        outer = self.boundaries
        self._set_boundaries([*outer, _declared_boundary(content_type)])
        first = self._next_delimiter(start - 1)
        if first and self._delimiters[first[1].rstrip()] == (len(self.boundaries), False):
            return first
        # The body does not use the boundary that was declared, but it may use another.
        used = _UNDECLARED_BOUNDARY.search(self.raw, max(start - 1, 0), first.start() if first else len(self.raw))
        self._set_boundaries([*outer, used[1]] if used else outer)
        return _DASHED_LINE.match(self.raw, used.start()) if used else None

    def _cut_body(self, start: int) -> re.Match[bytes] | None:
        delimiter = self._next_delimiter(start - 1)
        end = delimiter.start() + 1 if delimiter else len(self.raw)
        if self.boundaries:  # the line end before a delimiter belongs to it (RFC 2046, section 5.1.1)
            end -= self.raw.endswith(b"\n", 0, end) + self.raw.endswith(b"\r\n", 0, end)
            self.skeleton.unterminated = not delimiter
        else:
            self.skeleton.unterminated = not self.raw[-80:].rstrip().endswith(b"=")
        self.skeleton.lines += "", str(len(self.skeleton.spans))
        self.skeleton.spans.append((start, max(start, end)))
        return delimiter

    def _next_delimiter(self, position: int) -> re.Match[bytes] | None:
        """Base64 holds no dash, so one `find` leaps over it. Text is sifted a window at a time, not line by line."""
        raw, wanted = self.raw, self._delimiters.keys()
        while wanted and (dash := raw.find(b"-", max(position, 0) + 1)) >= 0:
            end = raw.find(b"\n", dash + _WINDOW)
            position = end if end >= 0 else len(raw)
            if not wanted.isdisjoint(map(bytes.rstrip, _DASHED_LINE.findall(raw, dash - 1, position))):
                return next(line for line in _DASHED_LINE.finditer(raw, dash - 1) if line[1].rstrip() in wanted)
        return None

    def _set_boundaries(self, boundaries: list[bytes]) -> None:
        self.boundaries = boundaries
        self._delimiters = {
            boundary + ending: (depth, bool(ending))
            for depth, boundary in enumerate(boundaries, 1)
            for ending in (b"", b"--")
        }


def _bounded(value: bytes) -> str:
    return header_text(b";".join(shortened(value, _LONGEST_FIELD).split(b";")[:_MOST_PARAMETERS]))


def _declared_boundary(content_type: str) -> bytes:
    if usual := _USUAL_BOUNDARY.fullmatch(content_type):
        return (usual[1] or usual[2]).encode(errors="replace")
    part = RecoveringMessage()
    part["content-type"] = content_type
    return str(part.get_boundary() or "\n").encode(errors="replace")  # no line is a line feed

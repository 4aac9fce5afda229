"""A mail as DKIM sees it: its header fields, and the hash of its canonical body (RFC 6376 section 3.4).

dkimpy copies a body several times over and takes quadratic time on runs of blanks and folded lines.
This gives the same fields and hashes in linear time, a piece of the body at a time.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator

MAX_HEADER_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
_MBOX_LINE = re.compile(rb"From (?![ \t]*:)[^\r\n]*\r?\n")
_FIELD = re.compile(rb"([!-9;-~]++):([^\r\n]*+\r?\n(?:[ \t][^\r\n]*+\r?\n)*+)")
_END_OF_HEADER = re.compile(rb"\r?\n|\Z")

Field = tuple[bytes, bytes]


class AmbiguousHeader(Exception):
    """Mail parsers disagree on such a header, so what was signed might not be what is read."""


class SignedMail:
    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._fields: dict[bytes, list[Field]] = {}
        self._body_hashes: dict[bool, bytes] = {}
        self._body_start = self._read_header()

    def fields(self, name: bytes) -> list[Field]:
        """Those of one lower-case name, from the top down, with CRLF line ends."""
        return self._fields.get(name, [])

    def body_hash(self, *, relaxed: bool) -> bytes:
        if relaxed not in self._body_hashes:
            pieces = _pieces(self._raw, self._body_start)
            self._body_hashes[relaxed] = _hash(_relax(pieces), b"") if relaxed else _hash(pieces, b"\r\n")
        return self._body_hashes[relaxed]

    def _read_header(self) -> int:
        position = mbox_line.end() if (mbox_line := _MBOX_LINE.match(self._raw)) else 0
        while field := _FIELD.match(self._raw, position, MAX_HEADER_BYTES):
            value = field[2].replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            self._fields.setdefault(field[1].lower(), []).append((field[1], value))
            position = field.end()
        if end := _END_OF_HEADER.match(self._raw, position):
            return end.end()
        raise AmbiguousHeader


def _pieces(raw: bytes, start: int) -> Iterator[bytes]:
    """The body with LF line ends, whichever it came with."""
    while start < len(raw):
        end = start + _PIECE_BYTES
        end += raw.startswith(b"\r\n", end - 1)
        yield raw[start:end].replace(b"\r\n", b"\n")
        start = end


def _relax(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Shrinks each run of blanks to one space, or to nothing at the end of a line."""
    undecided = b""  # a space whose fate depends on the next piece
    for piece in pieces:
        piece = (undecided + piece).replace(b"\t", b" ")
        if b" " in piece:  # a quick no for base64, which is most of any large mail
            while b"  " in piece:
                piece = piece.replace(b"  ", b" ")
            piece = piece.replace(b" \n", b"\n")
        undecided = b" " if piece.endswith(b" ") else b""
        yield piece.removesuffix(b" ")
    yield undecided


def _hash(pieces: Iterable[bytes], empty_body: bytes) -> bytes:
    """Hashes with CRLF line ends, and without the empty lines at the end."""
    running, up_to_last_text = hashlib.sha256(), None
    for piece in pieces:
        if text := piece.rstrip(b"\n"):
            running.update(text.replace(b"\n", b"\r\n"))
            up_to_last_text = running.copy()
        running.update(b"\r\n" * (len(piece) - len(text)))
    if up_to_last_text is None:
        return hashlib.sha256(empty_body).digest()
    up_to_last_text.update(b"\r\n")
    return up_to_last_text.digest()

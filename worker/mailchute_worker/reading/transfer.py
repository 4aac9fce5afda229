"""Undoes transfer encodings (RFC 2045, section 6) straight from the mail's bytes, without a copy. Never raises."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress

import pybase64

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_OUTSIDE_ALPHABET = bytes(set(range(256)) - set(_ALPHABET))
_PROSE = re.compile(rb"[^A-Za-z0-9+/=\t\r\n](?:(?<! )|(?<=\w )\w)")
_ONLY_PADDING = re.compile(rb"[=\s]*")
_ENDED = re.compile(rb"(?:=|\n\r?\n)\s*[^\n]*\Z|\n[-_]\Z")
_WINDOW = 1 << 18
_ARMOUR = re.compile(rb"\s{0,9}(?:-----BEGIN (?:PKCS7|CMS)-----\s{1,9})?(?=[A-Za-z0-9+/]{40})")


def decode_body(raw: bytes, start: int, end: int, encoding: str) -> bytes:
    if encoding == "base64" and not raw.startswith(b"%PDF-", start, end):  # scripts that declare it and forget to do it
        return _decode_regular_base64(raw, start, end) or decode_base64(raw[start:end])
    if encoding == "quotedprintable":
        return binascii.a2b_qp(memoryview(raw)[start:end])
    return raw[start:end]


def decode_base64(data: bytes) -> bytes:
    """Takes what decoders cut short or garble: padding in mid-stream, no padding, or a mailing list's footer."""
    data = _without_footer(data).translate(None, _OUTSIDE_ALPHABET)
    return b"".join(b"".join(map(_decode_run, filter(None, window.split(b"=")))) for window in _windows(data))


def undeclared_base64(content: bytes, most: int | None = None) -> bytes:
    """Decodes content that is base64, bare or as PEM (RFC 7468), or its first `most` characters. Else gives nothing."""
    if not (armour := _ARMOUR.match(content)):
        return b""
    end = armour.end() + most if most else content.find(b"-----END", armour.end())
    return decode_body(content, armour.end(), end if end >= 0 else len(content), "base64")


def _decode_regular_base64(raw: bytes, start: int, end: int) -> bytes | None:
    padding = raw.find(b"=", start, end)
    if padding >= 0 and not _ONLY_PADDING.fullmatch(raw, padding, end):
        return None
    if _PROSE.search(raw, max(start, end - 200), end):
        return None
    with suppress(binascii.Error):
        return pybase64.b64decode(memoryview(raw)[start:end])
    return None


def _without_footer(data: bytes) -> bytes:
    """Foreign characters are ignored within the data, but start a footer after padding or a blank line."""
    if not (prose := _PROSE.search(data)):
        return data
    ended = _ENDED.search(data, max(0, prose.start() - 200), prose.start() + 1)
    return data[: ended.start()] if ended and data[: ended.start()].strip() else data


def _windows(data: bytes) -> Iterator[bytes]:
    """Pieces that end at padding, so that millions of short runs are never in memory at once."""
    start = 0
    while start < len(data):
        end = data.find(b"=", start + _WINDOW) + 1 or len(data)
        yield data[start:end]
        start = end


def _decode_run(run: bytes) -> bytes:
    return binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==")

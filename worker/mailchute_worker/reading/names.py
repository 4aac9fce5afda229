"""Makes a file's name safe: NFC, no path, no control characters, at most 255 bytes with its extension."""

import re
import unicodedata

from mailchute.file_types import EXTENSIONS
from mailchute.text import one_line

_MOST_BYTES = 255
_NUMBER_WITH_SLASHES = re.compile(r"(?=.*\d.*/)(?:[^/\\.:][^/\\:]*/)+\d[^/\\]*")


def file_name(written: str, content_type: str, sha256: str) -> str:
    """A nameless file is named after its bytes, so that its name is the same on every reading."""
    name = safe_name(written)
    return name or f"attachment-{sha256[:8]}".rstrip("-") + (EXTENSIONS.get(content_type) or _extension(content_type))


def keeping_number(written: str) -> str:
    """In an attachment named `Inv 2027/001.pdf` the slash is part of the invoice number, not of a path."""
    is_number = "/" in written and len(written) <= _MOST_BYTES and _NUMBER_WITH_SLASHES.fullmatch(written)
    return written.replace("/", "_") if is_number else written


def safe_name(written: str) -> str:
    name = one_line(written[-4096:].replace("\\", "/").rstrip("/ ").rpartition("/")[2])
    return _fitted(unicodedata.normalize("NFC", name)) if name.strip(". ") else ""


def _fitted(name: str) -> str:
    if len(name.encode()) <= _MOST_BYTES:
        return name
    _, dot, extension = name.rpartition(".")
    ending = dot + extension if dot and len(extension) <= 16 else ""
    return name.encode()[: _MOST_BYTES - len(ending.encode())].decode(errors="ignore") + ending


def _extension(content_type: str) -> str:
    import mimetypes

    return mimetypes.guess_extension(content_type) or ".bin"

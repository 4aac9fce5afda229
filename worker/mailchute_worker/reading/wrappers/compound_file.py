"""Reads compound files (MS-CFB): Outlook's .msg, old Office files, and objects pasted into rich text."""

import io
import re
import struct
from typing import Any

from olefile import OleFileIO

from mailchute import file_types as types
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import to_text
from mailchute_worker.reading.contents import Attachment, Contents

FIXED_PROPERTIES = "__properties_version1.0"
_TYPES_BY_STREAM = {
    FIXED_PROPERTIES: types.OUTLOOK,
    "worddocument": types.DOC,
    "workbook": types.XLS,
    "book": types.XLS,
    "powerpoint document": types.PPT,
    "encryptedpackage": types.LOCKED_OFFICE,
    "\x01ole10native": types.PASTED_OBJECT,
}
_PACKAGE = re.compile(rb"....\x02\0([^\0]{0,260})\0[^\0]{0,520}\0\0\0\x03\0(....)", re.DOTALL)


class CompoundFile(OleFileIO):  # type: ignore[misc]
    """olefile under a budget: by itself it believes any count that a file states."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        super().__init__()
        shift, table_sectors = struct.unpack_from("<H12xI", content, 30)
        if shift not in (9, 12) or table_sectors > 110 + len(content) // 65536:
            raise ValueError("the header describes a larger file")
        self.budget = budget
        self.open(io.BytesIO(content))

    def _load_direntry(self, sid: int) -> Any:
        self.budget.spend_records(1)
        return super()._load_direntry(sid)

    def _check_duplicate_stream(self, first_sect: int, minifat: bool = False) -> None:
        """Left out, since it takes quadratic time only to log a warning."""

    def read(self, stream: Any) -> bytes:
        self.budget.spend_bytes(stream.size)
        content: bytes = self._open(stream.isectStart, stream.size).getvalue() if stream.size else b""
        if len(content) != stream.size:
            raise ValueError("a stream is cut short")
        return content


def compound_file_type(content: bytes, budget: Budget) -> str:
    try:
        streams = CompoundFile(content, budget).root.kids_dict
    except Exception:  # damaged or past a limit, which opening it will report if it is a mail
        streams = {}
    if "contents" in streams and "\x01ole" in streams:
        return types.PASTED_OBJECT
    known = next((content_type for name, content_type in _TYPES_BY_STREAM.items() if name in streams), None)
    return known or (types.OUTLOOK if "__substg1.0_".encode("utf-16-le") in content else types.COMPOUND_FILE)


def open_pasted_object(content: bytes, budget: Budget) -> Contents:
    file = CompoundFile(content, budget)
    return Contents([pasted] if (pasted := pasted_file(file, file.root)) else [])


def pasted_file(file: CompoundFile, storage: Any) -> Attachment | None:
    """A file pasted into rich text is an object of the program that shows it, or else a package (MS-OLEDS, 2.3.6)."""
    streams = storage.kids_dict
    if stream := streams.get("contents") or streams.get("package"):
        return Attachment("", file.read(stream))
    if "\x01ole10native" not in streams:
        return None
    native = file.read(streams["\x01ole10native"])
    if not (package := _PACKAGE.match(native)):
        return Attachment("", native[4:])
    start = package.end() + int.from_bytes(package[2], "little") + 4  # past the path of a temporary file
    return Attachment(to_text(package[1]), native[start : start + int.from_bytes(native[start - 4 : start], "little")])

"""Opens Outlook's .msg (MS-OXMSG), and tells it from the old Office files that are compound files too (MS-CFB)."""

import io
import struct
from typing import Any

from olefile import OleFileIO

from mailchute import file_types as types
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.contents import Attachment, Contents
from mailchute_worker.reading.wrappers import mapi

_FIXED_PROPERTIES = "__properties_version1.0"
_EMBEDDED = "__substg1.0_3701000d"
_TYPES_BY_STREAM = {
    _FIXED_PROPERTIES: types.OUTLOOK,
    "worddocument": types.DOC,
    "workbook": types.XLS,
    "book": types.XLS,
    "powerpoint document": types.PPT,
    "encryptedpackage": types.LOCKED_OFFICE,
}
_WANTED = (mapi.BODY, mapi.HTML, mapi.DATA, mapi.SHORT_NAME, mapi.LONG_NAME, mapi.DISPLAY_NAME, mapi.CONTENT_ID)
_STREAMS = {
    f"__substg1.0_{name:04x}{kind:04x}": (name, kind)
    for name in _WANTED
    for kind in (mapi.ANSI, mapi.UNICODE, mapi.BINARY)
}
_ROOT_HEADER, _EMBEDDED_HEADER, _ATTACHMENT_HEADER = 32, 24, 8  # bytes before the fixed properties


class _CompoundFile(OleFileIO):  # type: ignore[misc]
    """olefile under a budget: by itself it believes any count that a file states."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        shift, table_sectors = struct.unpack_from("<H12xI", content, 30)
        if shift not in (9, 12) or table_sectors > 110 + len(content) // 65536:
            raise ValueError("the header describes a larger file")
        self._budget = budget
        super().__init__(io.BytesIO(content))

    def _load_direntry(self, sid: int) -> Any:
        self._budget.spend_records(1)
        return super()._load_direntry(sid)

    def _check_duplicate_stream(self, first_sect: int, minifat: bool = False) -> None:
        """Left out, since it takes quadratic time only to log a warning."""

    def read(self, stream: Any) -> bytes:
        self._budget.spend_bytes(stream.size)
        content: bytes = self._open(stream.isectStart, stream.size).getvalue() if stream.size else b""
        if len(content) != stream.size:
            raise ValueError("a stream is cut short")
        return content


def compound_file_type(content: bytes, budget: Budget) -> str:
    try:
        streams = _CompoundFile(content, budget).root.kids_dict
    except Exception:  # damaged or past a limit, which opening it will report if it is a mail
        streams = {}
    known = next((content_type for name, content_type in _TYPES_BY_STREAM.items() if name in streams), None)
    return known or (types.OUTLOOK if "__substg1.0_".encode("utf-16-le") in content else types.COMPOUND_FILE)


def open_msg(content: bytes, budget: Budget) -> Contents:
    file = _CompoundFile(content, budget)
    contents = _message(file, file.root, _ROOT_HEADER)
    contents.damaged |= _FIXED_PROPERTIES not in file.root.kids_dict
    return contents


def _message(file: _CompoundFile, storage: Any, header: int) -> Contents:
    properties = _properties(file, storage, header)
    code_page = mapi.number(properties, mapi.MESSAGE_CODE_PAGE) or mapi.number(properties, mapi.INTERNET_CODE_PAGE)
    contents = mapi.contents_of(properties, [], charset := mapi.charset_of(code_page))
    for name in sorted(name for name in storage.kids_dict if name.startswith("__attach_version1.0_")):
        try:
            contents.attachments.append(_attachment(file, storage.kids_dict[name], charset))
        except (ValueError, OSError):
            contents.damaged = True
    return contents


def _attachment(file: _CompoundFile, storage: Any, charset: str) -> Attachment:
    attachment = mapi.attachment_of(_properties(file, storage, _ATTACHMENT_HEADER), charset)
    inner = storage.kids_dict.get(_EMBEDDED)
    if inner and _FIXED_PROPERTIES in inner.kids_dict:
        attachment.content, attachment.embedded = None, _message(file, inner, _EMBEDDED_HEADER)
    elif inner and "contents" in inner.kids_dict:  # an object pasted into rich text, such as a PDF
        attachment.content = file.read(inner.kids_dict["contents"])
    return attachment


def _properties(file: _CompoundFile, storage: Any, header: int) -> mapi.Properties:
    streams = storage.kids_dict
    table = file.read(streams[_FIXED_PROPERTIES])[header : header + 16_000] if _FIXED_PROPERTIES in streams else b""
    rows = struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
    properties = {name: (kind, value) for kind, name, value in rows if name not in _WANTED}
    for stream, (name, kind) in _STREAMS.items():
        if stream in streams:
            properties[name] = kind, file.read(streams[stream])
    return properties

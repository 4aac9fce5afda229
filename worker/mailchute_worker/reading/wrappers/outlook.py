"""Opens Outlook's .msg (MS-OXMSG), and the mails that are embedded in it."""

import struct
from typing import Any

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.contents import Attachment, Contents
from mailchute_worker.reading.wrappers import mapi
from mailchute_worker.reading.wrappers.compound_file import FIXED_PROPERTIES, CompoundFile, pasted_file

_EMBEDDED = "__substg1.0_3701000d"
_WANTED = (mapi.BODY, mapi.HTML, mapi.DATA, mapi.SHORT_NAME, mapi.LONG_NAME, mapi.DISPLAY_NAME, mapi.CONTENT_ID)
_STREAMS = {
    f"__substg1.0_{name:04x}{kind:04x}": (name, kind)
    for name in _WANTED
    for kind in (mapi.ANSI, mapi.UNICODE, mapi.BINARY)
}
_NO_FILE = Why(Reason.BROKEN_FILE, "This was pasted into the mail as an object. Ask the sender to attach it as a file.")
_ROOT_HEADER, _EMBEDDED_HEADER, _ATTACHMENT_HEADER = 32, 24, 8  # bytes before the fixed properties


def open_msg(content: bytes, budget: Budget) -> Contents:
    file = CompoundFile(content, budget)
    contents = _message(file, file.root, _ROOT_HEADER)
    contents.damaged |= FIXED_PROPERTIES not in file.root.kids_dict
    return contents


def _message(file: CompoundFile, storage: Any, header: int) -> Contents:
    properties = _properties(file, storage, header)
    code_page = mapi.number(properties, mapi.MESSAGE_CODE_PAGE) or mapi.number(properties, mapi.INTERNET_CODE_PAGE)
    contents = mapi.contents_of(properties, [], charset := mapi.charset_of(code_page))
    for name in sorted(name for name in storage.kids_dict if name.startswith("__attach_version1.0_")):
        try:
            contents.attachments.append(_attachment(file, storage.kids_dict[name], charset))
        except (ValueError, OSError):
            contents.damaged = True
    return contents


def _attachment(file: CompoundFile, storage: Any, charset: str) -> Attachment:
    attachment = mapi.attachment_of(_properties(file, storage, _ATTACHMENT_HEADER), charset)
    inner = storage.kids_dict.get(_EMBEDDED)
    if inner and FIXED_PROPERTIES in inner.kids_dict:
        attachment.content, attachment.embedded = None, _message(file, inner, _EMBEDDED_HEADER)
    elif inner and (pasted := pasted_file(file, inner)):
        attachment.name, attachment.content = pasted.name or attachment.name, pasted.content
    elif inner:
        attachment.content, attachment.refusal = None, _NO_FILE
    return attachment


def _properties(file: CompoundFile, storage: Any, header: int) -> mapi.Properties:
    streams = storage.kids_dict
    table = file.read(streams[FIXED_PROPERTIES])[header : header + 16_000] if FIXED_PROPERTIES in streams else b""
    rows = struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
    properties = {name: (kind, value) for kind, name, value in rows if name not in _WANTED}
    for stream, (name, kind) in _STREAMS.items():
        if stream in streams:
            properties[name] = kind, file.read(streams[stream])
    return properties

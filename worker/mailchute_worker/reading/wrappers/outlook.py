"""Opens Outlook's .msg (MS-OXMSG), and the mails that are embedded in it."""

import struct
from itertools import product
from typing import Any

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget, LimitExceeded
from mailchute_worker.reading.contents import Attachment, Contents, is_written
from mailchute_worker.reading.wrappers import mapi
from mailchute_worker.reading.wrappers.compound_file import FIXED_PROPERTIES, CompoundFile, pasted_file
from mailchute_worker.reading.wrappers.rich_body import add_rich_body, note_unread_body

_EMBEDDED = "__substg1.0_3701000d"
_WANTED = (mapi.BODY, mapi.HTML, mapi.DATA, mapi.SHORT_NAME, mapi.LONG_NAME, mapi.DISPLAY_NAME, mapi.CONTENT_ID)
_RTF_STREAM = f"__substg1.0_{mapi.PACKED_RTF:04x}{mapi.BINARY:04x}"
_NO_FILE = Why(Reason.BROKEN_FILE, "This was pasted into the mail as an object. Ask the sender to attach it as a file.")
_ROOT_HEADER, _EMBEDDED_HEADER, _ATTACHMENT_HEADER = 32, 24, 8  # bytes before the fixed properties


def open_msg(content: bytes, budget: Budget) -> Contents:
    file = CompoundFile(content, budget)
    contents = _message(file, file.root, _ROOT_HEADER)
    contents.damaged |= FIXED_PROPERTIES not in file.root.kids_dict
    return contents


def own_properties(content: bytes, budget: Budget, wanted: tuple[int, ...]) -> mapi.Properties:
    file = CompoundFile(content, budget)
    return _properties(file, file.root, _ROOT_HEADER, wanted)


def _message(file: CompoundFile, storage: Any, header: int) -> Contents:
    properties = _properties(file, storage, header)
    contents = mapi.contents_of(properties, [], charset := mapi.message_charset(properties))
    for name in sorted(name for name in storage.kids_dict if name.startswith("__attach_version1.0_")):
        try:
            contents.attachments.append(_attachment(file, storage.kids_dict[name], charset))
        except (ValueError, OSError):
            contents.damaged = True
    if _RTF_STREAM in storage.kids_dict and not is_written(contents.html):
        try:
            add_rich_body(contents, file.read(storage.kids_dict[_RTF_STREAM]), file.budget)
        except (ValueError, OSError, LimitExceeded) as fault:
            note_unread_body(contents, fault)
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


def _properties(file: CompoundFile, storage: Any, header: int, wanted: tuple[int, ...] = _WANTED) -> mapi.Properties:
    streams = storage.kids_dict
    table = file.read(streams[FIXED_PROPERTIES])[header : header + 16_000] if FIXED_PROPERTIES in streams else b""
    rows = struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
    properties = {name: (kind, value) for kind, name, value in rows if name not in wanted}
    for name, kind in product(wanted, (mapi.ANSI, mapi.UNICODE, mapi.BINARY)):
        if (stream := f"__substg1.0_{name:04x}{kind:04x}") in streams:
            properties[name] = kind, file.read(streams[stream])
    return properties

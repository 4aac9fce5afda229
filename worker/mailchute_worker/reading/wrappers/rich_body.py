"""Gives an Outlook mail the body that it keeps as compressed RTF. One that cannot be read costs no file."""

import codecs
import re

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget, LimitExceeded, RichTextTooLong
from mailchute_worker.reading.contents import Attachment, Body, Contents, is_written
from mailchute_worker.reading.rtf import holds_html, rtf_content
from mailchute_worker.reading.wrappers.mapi import charset_of
from mailchute_worker.reading.wrappers.packed_rtf import stated_size, unpack

_CODE_PAGE = re.compile(rb"\\ansicpg(\d{1,5})")
_BROKEN = Why(Reason.BROKEN_FILE, "The mail's rich text is damaged. Ask the sender for it again.")


def add_rich_body(contents: Contents, packed: bytes, budget: Budget) -> None:
    """Outlook often keeps a mail's HTML only here, and at times its text too."""
    if not packed or is_written(contents.html):
        return
    try:
        rtf = _unpacked(packed, budget)
    except (LimitExceeded, RichTextTooLong, ValueError) as fault:
        note_unread_body(contents, fault)
        return
    if holds_html(rtf):
        contents.html = _body(rtf)
    elif not is_written(contents.text):
        contents.text = _body(rtf)


def note_unread_body(contents: Contents, fault: Exception) -> None:
    if not is_written(contents.text):
        why = fault.why if isinstance(fault, LimitExceeded | RichTextTooLong) else _BROKEN
        contents.attachments.append(Attachment("body.rtf", None, is_body=True, refusal=why))


def _unpacked(packed: bytes, budget: Budget) -> bytes:
    if packed[8:12] not in (b"LZFu", b"MELA"):
        raise ValueError("the stated size means nothing")
    budget.spend_rich_text(stated_size(packed))
    if not (rtf := unpack(packed)).startswith(b"{\\rtf"):
        raise ValueError("it is not RTF")
    budget.spend_marks(sum(map(rtf.count, b"\\{}\r\n\0")))
    budget.spend_bytes(len(rtf))
    return rtf


def _body(rtf: bytes) -> list[Body]:
    return [Body(rtf_content(rtf, _codec(rtf)).encode(errors="replace"), "utf-8")]


def _codec(rtf: bytes) -> str:
    named = _CODE_PAGE.search(rtf, 0, 256)
    try:
        return codecs.lookup(charset_of(int(named[1]) if named else 1252)).name
    except LookupError:
        return "cp1252"

"""Opens a ZIP, and tells it from the Office files that are ZIPs too.

Sizes are checked against the budget before anything is unpacked, and no member is read past the size that it states.
"""

import copy
import io
import re
import zipfile
import zlib
from typing import IO

from mailchute import file_types as types
from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import to_text
from mailchute_worker.reading.contents import Attachment, Contents

_ENTRY, _DIRECTORY_END = b"PK\x01\x02", b"PK\x05\x06"
_OFFICE_ENTRY = re.compile(rb"PK\x01\x02.{42}(word/|xl/|ppt/|visio/)", re.DOTALL)
_CONTENT_TYPES_ENTRY = re.compile(rb"PK\x01\x02.{42}\[Content_Types\]\.xml", re.DOTALL)
_OFFICE_TYPES = {b"word/": types.DOCX, b"xl/": types.XLSX, b"ppt/": types.PPTX, b"visio/": types.VSDX}
_OPEN_DOCUMENT = re.compile(rb"mimetype.{0,40}?(application/vnd\.oasis\.opendocument\.[a-z-]+)", re.DOTALL)
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_UNICODE_PATH = re.compile(rb"up(..)\x01....", re.DOTALL)  # Info-ZIP's extra field 0x7075
_LOCKED = Why(Reason.ENCRYPTED, "The ZIP needs a password for this file. Ask the sender to send it without one.")
_BROKEN = Why(
    Reason.BROKEN_WRAPPER,
    "The ZIP is damaged at this file, or packs it by a rare method. Ask the sender to attach the file itself.",
)


def zip_type(content: bytes) -> str:
    if open_document := _OPEN_DOCUMENT.match(content, 30):
        return open_document[1].decode()
    start = _directory_start(content)
    folder = _CONTENT_TYPES_ENTRY.search(content, start) and _OFFICE_ENTRY.search(content, start)
    return _OFFICE_TYPES[folder[1]] if folder else types.ZIP


def open_zip(content: bytes, budget: Budget) -> Contents:
    budget.spend_records(content.count(_ENTRY, _directory_start(content)))  # before zipfile builds an object for each
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        budget.check_parts(len(members))
        refusals = [_refusal(member, budget) for member in members]
        budget.spend_bytes(sum(_cost(member) for member, why in zip(members, refusals, strict=True) if not why))
        return Contents([_attachment(archive, member, why) for member, why in zip(members, refusals, strict=True)])


def _directory_start(content: bytes) -> int:
    end = content.rfind(_DIRECTORY_END, -70_000)
    if end < 0 or content[end - 20 : end - 16] == b"PK\x06\x07":  # ZIP64 keeps the size elsewhere
        return 0
    return max(end - int.from_bytes(content[end + 12 : end + 16], "little"), 0)


def _cost(member: zipfile.ZipInfo) -> int:
    return max(member.file_size, member.compress_size)


def _refusal(member: zipfile.ZipInfo, budget: Budget) -> Why | None:
    if member.flag_bits & _ENCRYPTED_FLAG:
        return _LOCKED
    limit = budget.refusal_to_unpack(_cost(member))
    return limit.why if limit else None


def _attachment(archive: zipfile.ZipFile, member: zipfile.ZipInfo, refusal: Why | None) -> Attachment:
    try:
        content = None if refusal else _unpack(archive, member)
    except Exception:  # each method of packing has errors of its own
        content, refusal = None, _BROKEN
    return Attachment(_name(member), content, declared_size=min(member.file_size, 2**31 - 1), refusal=refusal)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    unpacked = io.BytesIO()
    with _open_member(archive, member) as stream:
        while chunk := stream.read(min(member.file_size - unpacked.tell(), 1 << 20)):
            unpacked.write(chunk)
    content = unpacked.getvalue()
    if zlib.crc32(content) != member.CRC:
        raise ValueError("wrong checksum")
    return content


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """zipfile puts no bound on what one read of bzip2 or LZMA gives, so those get the packed bytes from it alone."""
    if member.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return archive.open(member)
    import bz2
    import lzma

    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    packed = archive.read(stored)
    if member.compress_type == zipfile.ZIP_BZIP2:
        return bz2.BZ2File(io.BytesIO(packed))
    return lzma.LZMAFile(io.BytesIO(packed[4:9] + b"\xff" * 8 + packed[9:]), format=lzma.FORMAT_ALONE)


def _name(member: zipfile.ZipInfo) -> str:
    """Without the UTF-8 flag a name is in whatever code page the sender's computer had."""
    if member.flag_bits & _UTF8_FLAG or member.filename.isascii():
        return member.filename
    if path := _UNICODE_PATH.search(member.extra):
        return to_text(member.extra[path.end() : path.end(1) + int.from_bytes(path[1], "little")])
    written = member.orig_filename.encode("cp437")[-1024:]
    readings = {page: written.decode(page, "replace") for page in ("cp850", "cp1252")}
    return to_text(written, western=max(readings, key=lambda page: _plausibility(readings[page])))


def _plausibility(name: str) -> int:
    return sum(letter in "äöüÄÖÜßéèêëàâáãçñíîïóôõúùûåæøÅÆØÉ" for letter in name)

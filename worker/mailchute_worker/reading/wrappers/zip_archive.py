"""Opens a ZIP, and tells it from the documents that are ZIPs too.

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
from mailchute_worker.reading.contents import Attachment, Contents
from mailchute_worker.reading.wrappers.zip_names import member_name

_ENTRY, _DIRECTORY_END = b"PK\x01\x02", b"PK\x05\x06"
_OFFICE_ENTRY = re.compile(rb"PK\x01\x02.{42}(word/|xl/|ppt/|visio/)", re.DOTALL)
_CONTENT_TYPES_ENTRY = re.compile(rb"PK\x01\x02.{42}\[Content_Types\]\.xml", re.DOTALL)
_OFFICE_TYPES = {b"word/": types.DOCX, b"xl/": types.XLSX, b"ppt/": types.PPTX, b"visio/": types.VSDX}
_OWN_ENTRIES = {  # at the top of the archive; the two bytes are the length of the name
    types.IWORK: re.compile(rb"PK\x01\x02.{24}(?:\x12\0.{16}Index/Document\.iwa|\x09\0.{16}Index\.zip)", re.DOTALL),
    types.XPS: re.compile(rb"PK\x01\x02.{42}\w{1,40}\.fdseq", re.DOTALL),
    types.OFD: re.compile(rb"PK\x01\x02.{24}\x07\0.{16}OFD\.xml", re.DOTALL),
}
_OPEN_DOCUMENT = re.compile(rb"mimetype.{0,40}?(application/vnd\.oasis\.opendocument\.[a-z-]+)", re.DOTALL)
_ENCRYPTED_FLAG = 0x1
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
    if folder:
        return _OFFICE_TYPES[folder[1]]
    return next((kind for kind, entry in _OWN_ENTRIES.items() if entry.search(content, start)), types.ZIP)


def open_zip(content: bytes, budget: Budget, likely_pages: tuple[str, ...]) -> Contents:
    budget.spend_records(content.count(_ENTRY, _directory_start(content)))  # before zipfile builds an object for each
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        budget.check_parts(len(members))
        afforded, past_limit = _afford(members, budget), budget.too_much_to_unpack().why
        refusals = (_LOCKED if _is_locked(each) else None if each in afforded else past_limit for each in members)
        named = zip(members, (member_name(each, likely_pages) for each in members), refusals, strict=True)
        return Contents([_attachment(archive, *each) for each in named])


def _directory_start(content: bytes) -> int:
    if (end := content.rfind(_DIRECTORY_END, -70_000)) < 0:
        return 0
    size = content[end + 12 : end + 16]
    if content[end - 20 : end - 16] == b"PK\x06\x07":  # ZIP64 has a record of its own before that (APPNOTE, 4.3.14)
        end = content.rfind(b"PK\x06\x06", 0, end)
        size = content[end + 40 : end + 48]
    return max(end - int.from_bytes(size, "little"), 0)


def _afford(members: list[zipfile.ZipInfo], budget: Budget) -> set[zipfile.ZipInfo]:
    """Smallest first. A ZIP that does not fit gets half of what is left, so a bomb cannot starve its neighbours."""
    wanted = sorted((each for each in members if not _is_locked(each) and _cost(each) <= budget.bytes_left), key=_cost)
    reserve = budget.bytes_left // 2 if sum(map(_cost, wanted)) > budget.bytes_left else 0
    afforded = set()
    for member in wanted:
        if _cost(member) <= budget.bytes_left - reserve:
            budget.spend_bytes(_cost(member))
            afforded.add(member)
    return afforded


def _cost(member: zipfile.ZipInfo) -> int:
    return max(member.file_size, member.compress_size)


def _is_locked(member: zipfile.ZipInfo) -> bool:
    return bool(member.flag_bits & _ENCRYPTED_FLAG)


def _attachment(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, refusal: Why | None) -> Attachment:
    try:
        content = None if refusal else _unpack(archive, member)
    except Exception:  # each method of packing has errors of its own
        content, refusal = None, _BROKEN
    return Attachment(name, content, declared_size=min(member.file_size, 2**31 - 1), refusal=refusal)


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

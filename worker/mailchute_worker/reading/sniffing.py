"""Tells a file's type from its bytes.

Fixed signatures come first, since they settle nearly every file at no cost. libmagic names the rest, except where it
is known to be wrong: PDFs after junk or merely mentioned, Office files, XML without a declaration, and most CSV.
"""

import re

from mailchute import file_types as types
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.text_types import is_mail, is_web_archive, markup_type, table_type
from mailchute_worker.reading.transfer import undeclared_base64

_SIGNATURES = {
    rb"%PDF-\d\.\d(?! +[A-Za-z])": types.PDF,
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"GIF8[79]a": "image/gif",
    rb"(?:PK00|PK\x07\x08)?PK\x03\x04|PK\x05\x06": types.ZIP,
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": types.COMPOUND_FILE,
    rb"\x78\x9f\x3e\x22": types.TNEF,
    rb"\x00\x05\x16\x00": types.APPLE_SINGLE,
    rb"\x00\x05\x16\x07": types.APPLE_DOUBLE,
    rb"\x30.{1,5}\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02": types.SIGNED,
    rb"\x30.{1,5}\x06.\x2a\x86\x48\x86\xf7\x0d\x01(?:\x07[\x03\x04\x06]|\x09\x10\x01\x17)": types.SMIME_ENCRYPTED,
    rb"\x76\xe8\x04\x60\xc4\x11\xe3\x86": types.RIGHTS_MANAGED,
    rb"\s{0,9}-----BEGIN PGP MESSAGE-----": types.PGP_ENCRYPTED,
    rb"\s{0,9}-----BEGIN PGP SIGNATURE-----": types.PGP_SIGNATURE,
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % pattern for pattern in _SIGNATURES), re.DOTALL)
_SIGNATURE_TYPES = tuple(_SIGNATURES.values())
_PDF_OBJECT = re.compile(rb"\d\s+\d{1,5}\s+obj\b")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HEAD = 8192


def type_by_signature(content: bytes) -> str | None:
    found = _SIGNATURE.match(content)
    return _SIGNATURE_TYPES[found.lastindex - 1] if found and found.lastindex else None


def type_under_base64(content: bytes) -> str | None:
    return type_by_signature(undeclared_base64(content, 40))


def sniff(content: bytes, name: str, budget: Budget) -> str:
    if not content:
        return "application/x-empty"
    if signed := type_by_signature(content):
        return _container_type(signed, content, budget)
    head = content[:_HEAD]
    if (armoured := type_under_base64(head)) in (types.SIGNED, types.SMIME_ENCRYPTED):
        return _container_type(armoured, undeclared_base64(content), budget)
    if is_mail(head, name):
        return types.WEB_ARCHIVE if is_web_archive(head, name) else types.MAIL
    if is_odd_pdf(content) and not _libmagic(head).endswith(("tar", "rar", "compressed")):
        return types.PDF
    return markup_type(head) or _other_type(head, name)


def _container_type(signed: str, content: bytes, budget: Budget) -> str:
    if signed == types.ZIP:
        from mailchute_worker.reading.wrappers.zip_archive import zip_type

        return zip_type(content)
    if signed == types.COMPOUND_FILE:
        from mailchute_worker.reading.wrappers.compound_file import compound_file_type

        return compound_file_type(content, budget)
    if signed == types.SIGNED:
        from mailchute_worker.reading.wrappers.smime import is_detached

        return types.SMIME_SIGNATURE if is_detached(content) else signed
    return signed


def is_odd_pdf(content: bytes) -> bool:
    """Download scripts put junk before the header, and some scanners put words after it. Viewers look past both."""
    header = content.find(b"%PDF-", 0, _HEAD)
    if header < 0 or not _PDF_OBJECT.search(content, header, header + _HEAD):
        return False
    return header == 0 or content.rfind(b"%%EOF", header) > 0


def _other_type(head: bytes, name: str) -> str:
    named = _libmagic(head)
    if named == types.PDF:
        named = types.UNKNOWN if _BINARY.search(head) else "text/plain"
    if named in ("text/plain", "text/csv", "application/csv") or not _BINARY.search(head):
        return table_type(head, name) or ("text/plain" if named.endswith("csv") or named == types.MAIL else named)
    return named


def _libmagic(head: bytes) -> str:
    import magic

    try:
        return magic.from_buffer(head, mime=True)
    except magic.MagicException:
        return types.UNKNOWN

"""Reads address headers: leniently for showing, strictly for the author that a whitelist trusts."""

import re

from mailparser.utils import get_addresses

from mailchute.text import one_line
from mailchute_worker.reading.charsets import decode_words, header_text
from mailchute_worker.reading.header_block import HeaderBlock
from mailchute_worker.reading.model import Contact

_MOST_CONTACTS = 500
_LONGEST_LIST = 32768
_LONGEST_MAILBOX = 2000
_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]{1,128}@[\w.-]{1,253}"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r'\([^()"\\<>]*\)'
_MAILBOX = re.compile(
    rf'(?:(?P<name>(?:{_QUOTED}|{_COMMENT}|[^"()\\<>;])*)<\s*(?P<angled>{_ADDRESS})\s*>|(?P<bare>{_ADDRESS}))'
    rf"\s*(?P<comment>{_COMMENT})?"
)
_ENCLOSED = re.compile(f"{_QUOTED}|{_COMMENT}")
_QUOTING = re.compile(r'\\(.)|"')
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\u2028\u2029]")
_LONE_RETURN = re.compile(rb"\r(?!\n|\Z)")
_FROM_LOOKALIKE = re.compile(rb"\nfrom[ \t]", re.IGNORECASE)  # obsolete syntax to one parser, an mbox line to another


def read_contacts(values: list[bytes], charset: str) -> tuple[Contact, ...]:
    text = header_text(b",".join(value[:_LONGEST_LIST] for value in values)[:_LONGEST_LIST], charset)
    if sole := _sole_mailbox(text):
        return (_contact(*sole),)
    # Some mailers encode the whole header, address and all.
    found = _listed(text) or _listed(decode_words(text)) or [("", each) for each in re.findall(_ADDRESS, text[:1000])]
    return tuple(_contact(name, address) for name, address in found[:_MOST_CONTACTS])


def read_author(block: HeaderBlock, values: list[bytes], charset: str) -> str | None:
    """The address in From, unless another parser (a DKIM verifier, a mail program) might see a different one."""
    if len(values) != 1 or len(values[0]) > _LONGEST_MAILBOX or not block.regular:
        return None
    if _LONE_RETURN.search(block.lines) or _FROM_LOOKALIKE.search(block.lines) or block.lines[1:2].isspace():
        return None
    if not (sole := _sole_mailbox(header_text(values[0], charset))):
        return None
    name, address = sole
    if address.encode() not in values[0] or _CONTROL.search(decode_words(name)):
        return None
    return address


def _sole_mailbox(text: str) -> tuple[str, str] | None:
    """Name and address, where the text can be read only as one mailbox. An unquoted comma in the name is fine."""
    if len(text) > _LONGEST_MAILBOX or _CONTROL.search(text) or not (found := _MAILBOX.fullmatch(text)):
        return None
    name, address = found["name"] or "", found["angled"] or found["bare"]
    exposed = decode_words(_ENCLOSED.sub("", name)).lower().replace(address.lower(), "") if name else ""
    if "@" in exposed or "=?" in address:
        return None
    return _QUOTING.sub(r"\1", name).strip() or (found["comment"] or "")[1:-1], address


def _listed(text: str) -> list[tuple[str, str]]:
    return [(name, address) for name, address in get_addresses(text) if address] if "@" in text else []


def _contact(name: str, address: str) -> Contact:
    return Contact(one_line(decode_words(name))[:255], one_line(address)[:320])

"""Lists of senders. An entry is an address, a domain, or `*.domain` for a domain and all below it."""

import re
from collections.abc import Iterable

from mailchute.addresses import ascii_domain, split_address
from mailchute.errors import BadInput

_QUOTED_NAME = re.compile(r'"[^"\n]*"[ \t]*(?=<)')
_LIKE_AN_ENTRY = re.compile(r"@|\w\.\w\w")
_LOCAL_PART = re.compile(r'[^\s@<>()\[\]:;,"\\*\x00-\x1f]{1,64}')
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")


def parse_entries(pasted: Iterable[str]) -> tuple[str, ...]:
    """Entries as people type or paste them, apart by commas, semicolons, spaces or lines."""
    words = [word for text in pasted for word in _words(text)]
    return tuple(dict.fromkeys(_entry(word) for word in words))


def parse_addresses(pasted: Iterable[str]) -> tuple[str, ...]:
    entries = parse_entries(pasted)
    for entry in entries:
        if "@" not in entry:
            raise BadInput(f"{entry!r} is not a mail address.")
    return entries


def matching_entries(entries: Iterable[str], address: str) -> set[str]:
    local, domain = split_address(address)
    if not (local and domain):
        return set()
    labels = domain.split(".")
    wildcards = (f"*.{'.'.join(labels[start:])}" for start in range(len(labels)))
    return {f"{local}@{domain}", domain, *wildcards}.intersection(entries)


def _words(text: str) -> list[str]:
    """Leaves out the name before each <address>. It may hold a comma, but never reaches back over another entry."""
    words: list[str] = []
    for line in re.split(r"[;\r\n]", _QUOTED_NAME.sub("", _INVISIBLE.sub("", text))):
        *before_each_address, rest = re.split(r"<([^<>]*)>", line)
        for before, address in zip(before_each_address[::2], before_each_address[1::2], strict=True):
            *earlier, name = before.split(",")
            words += [word for word in " ".join(earlier).split() if _LIKE_AN_ENTRY.search(word)]
            words += [word for word in name.split()[:-1] if "@" in word]
            words.append(address.strip())
        words += re.findall(r"[^\s,]+", rest)
    return words


def _entry(word: str) -> str:
    local, _, domain = word.strip("\"'").removeprefix("mailto:").rpartition("@")
    wildcard = "*." if domain.startswith("*.") else ""
    try:
        domain = ascii_domain(domain.removeprefix(wildcard))
    except ValueError:
        domain = ""
    if "." in domain and local in ("", "*"):
        return wildcard + domain
    if "." in domain and not wildcard and _LOCAL_PART.fullmatch(local):
        return "@".join(split_address(f"{local}@{domain}"))
    raise BadInput(f"{word!r} is not an address (ar@vendor.example), a domain (vendor.example) or *.vendor.example.")

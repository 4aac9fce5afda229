"""Lists of senders. An entry is an address, a domain, or `*.domain` for a domain and all below it."""

import re
from collections.abc import Iterable

from mailchute.addresses import ascii_domain, split_address
from mailchute.errors import BadInput
from mailchute.mailboxes.organisations import organisation_of
from mailchute.mailboxes.pasting import entry_words

_LOCAL_PART = re.compile(r'[^\s@<>()\[\]:;,"\\*\x00-\x1f]{1,64}')


def parse_entries(pasted: Iterable[str]) -> tuple[str, ...]:
    """Entries as people type or paste them, apart by commas, semicolons, spaces or lines."""
    words = [word for text in pasted for word in entry_words(text)]
    return tuple(dict.fromkeys(_entry(word) for word in words))


def parse_addresses(pasted: Iterable[str]) -> tuple[str, ...]:
    entries = parse_entries(pasted)
    for entry in entries:
        if "@" not in entry:
            raise BadInput(f"{entry!r} is not a mail address.")
    return entries


def refuse_public_wildcards(entries: Iterable[str]) -> None:
    """For entries that are being added: it loads a long list, which may have grown since others were stored."""
    for entry in entries:
        if entry.startswith("*.") and organisation_of(suffix := entry.removeprefix("*.")) is None:
            raise BadInput(f"Anyone can get a domain that {entry} matches. Name the sender's own: *.vendor.{suffix}.")


def matching_entries(entries: Iterable[str], address: str) -> set[str]:
    local, domain = split_address(address)
    if not (local and domain):
        return set()
    labels = domain.split(".")
    wildcards = (f"*.{'.'.join(labels[start:])}" for start in range(len(labels)))
    return {f"{local}@{domain}", domain, *wildcards}.intersection(entries)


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

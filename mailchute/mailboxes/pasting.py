"""Finds the entries in a pasted list, less the name before each <address>.

What could be either an entry or part of a name is refused: a wrong guess lets strangers in, or shuts a supplier out.
"""

import re

from mailchute.errors import BadInput
from mailchute.mailboxes.organisations import organisation_of

_QUOTED_NAME = re.compile(r'"[^"\n]*"[ \t]*(?=<)')
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")
_SURELY_AN_ENTRY = re.compile(r"@|\*\.")
_LIKE_AN_ENTRY = re.compile(r"@|\w\.\w\w")
_BLANK_BEFORE_AT = re.compile(r"(?<![^\s,])[^\s,@*]+\s+@[^\s,]+")


def entry_words(text: str) -> list[str]:
    words: list[str] = []
    for line in re.split(r"[;\r\n]", _QUOTED_NAME.sub("", _INVISIBLE.sub("", text))):
        *before_each_address, rest = re.split(r"<([^<>]*)>", line)
        for before, address in zip(before_each_address[::2], before_each_address[1::2], strict=True):
            words += [*_plain_words(_without_name(before, address.strip())), address.strip()]
        words += _plain_words(rest)
    return words


def _plain_words(text: str) -> list[str]:
    if cut := _BLANK_BEFORE_AT.search(text):
        raise BadInput(f"{cut[0]!r} could be one address or two entries. Take out the space, or put a comma there.")
    return re.findall(r"[^\s,]+", text)


def _without_name(before: str, address: str) -> str:
    """A name may hold commas, so it reaches back to the last piece that is surely an entry."""
    *earlier, last = before.split(",")
    doubtful = [word for word in last.split() if not _repeats(word, address)]
    while last.strip() and earlier and not _SURELY_AN_ENTRY.search(earlier[-1]):
        doubtful += earlier.pop().split()
    if word := next(filter(_LIKE_AN_ENTRY.search, doubtful), None):
        raise BadInput(
            f"{word!r} could be an entry, or part of the name of <{address}>. "
            'Put a semicolon after an entry, and "double quotes" around a name.'
        )
    return ",".join(earlier)


def _repeats(word: str, address: str) -> bool:
    """As names do in `Vendor.com <ar@vendor.example>` and `mary.major <mary.major@vendor.example>`."""
    word, address = word.strip("'()").lower(), address.lower()
    local, _, domain = address.rpartition("@")
    if word in (address, local, domain):
        return True
    label, dot, _ = word.partition(".")
    return bool(dot) and "@" not in word and (organisation_of(domain) or "").startswith(f"{label}.")

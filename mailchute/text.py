"""Makes what a sender wrote safe to store and to show."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def storable(text: str) -> str:
    """Drops NUL and replaces lone surrogates, both of which PostgreSQL refuses."""
    return _UNSTORABLE.sub(lambda found: "" if found[0] == "\x00" else "\ufffd", text)


def one_line(text: str) -> str:
    """Also leaves no line break, terminal escape or change of writing direction."""
    return _CONTROLS.sub(" ", storable(text)).strip()


def byte_size(size: int) -> str:
    for unit, scale in ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"


def parse_byte_size(text: str) -> int:
    """`10485760`, `10 MiB` or `10MB`, all the same: mail limits count in powers of two. Raises ValueError."""
    if not (size := re.fullmatch(r"(\d{1,30}(?:\.\d+)?) ?(?:([kmg])i?)?b?", text.strip().lower())):
        raise ValueError(f"{text!r} is not a size such as 500KB or 10MB")
    return int(float(size[1]) * 1024 ** " kmg".index(size[2] or " "))

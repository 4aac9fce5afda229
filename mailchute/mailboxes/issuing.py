"""Draws new addresses: USERNAME-RANDOM@DOMAIN, or an opaque one that says nothing of its mailbox."""

import re
import secrets
import string
from collections.abc import Sequence

from mailchute.errors import BadInput
from mailchute.mailboxes.model import LONGEST_LOCAL_PART

_ALPHABET = string.ascii_lowercase + string.digits
_LONGEST_USERNAME = 40
_RANDOM_LENGTH = 6
_OPAQUE_LENGTH = 20  # 103 bits


def opaque_address(domain: str) -> str:
    return f"{_random(_OPAQUE_LENGTH)}@{domain}"


def named_address(name: str, username: str | None, tags: Sequence[str], domain: str) -> str:
    username = _default_username(name, tags) if username is None else _checked(username.strip().lower())
    return f"{username}-{_random(_RANDOM_LENGTH)}@{domain}"


def username_of(address: str) -> str | None:
    return address.partition("@")[0].rpartition("-")[0] or None


def _default_username(name: str, tags: Sequence[str]) -> str:
    room = LONGEST_LOCAL_PART - len("-+") - _RANDOM_LENGTH - max(map(len, tags))
    return re.sub(r"[/.]+", "-", name)[: max(1, min(room, _LONGEST_USERNAME))].rstrip("-")


def _checked(username: str) -> str:
    if len(username) > _LONGEST_USERNAME or not re.fullmatch(r"[a-z0-9][a-z0-9_-]*(\.[a-z0-9_-]+)*", username):
        raise BadInput(
            f"The username {username!r} makes no valid address. Use up to {_LONGEST_USERNAME} letters and digits, "
            "with . _ or - between them."
        )
    return username


def _random(length: int) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))

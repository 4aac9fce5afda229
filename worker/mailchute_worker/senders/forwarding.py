"""Knows the envelope senders that forwarders make up."""

import re

from mailchute.addresses import split_address, without_batv

# Gmail: user+caf_=to=domain@. Microsoft 365: user+SRS=hash=day=domain=local@. Others: SRS0=hash=day=domain=local@.
_OWN_NAME_KEPT = re.compile(r"(.+?)\+(?:caf_|srs)=")
_SRS = re.compile(r"srs[01][=+-]")


def is_forwarded(sender: str) -> bool:
    local, _ = split_address(without_batv(sender))
    return bool(_OWN_NAME_KEPT.match(local) or _SRS.match(local))


def own_address(sender: str) -> str:
    """Who handed the mail on. Never the address packed inside SRS, which anyone may write."""
    local, domain = split_address(without_batv(sender))
    if _SRS.match(local):
        return f"srs0@{domain}"
    kept = _OWN_NAME_KEPT.match(local)
    return f"{kept[1] if kept else local}@{domain}"

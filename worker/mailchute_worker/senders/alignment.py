"""Whether two domains belong to one organisation: DMARC's relaxed alignment (RFC 7489 section 3.1)."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from mailchute.addresses import ascii_domain

# Each customer gets a mail domain below these, and the public suffix list does not say so.
_SHARED_DOMAINS = (
    "onmicrosoft.com",
    "mail.onmicrosoft.com",
    "onmicrosoft.us",
    "mail.onmicrosoft.us",
    "partner.onmschina.cn",
    "partner.mail.onmschina.cn",
    "freshdesk.com",
    "zendesk.com",
)


def aligned(domain: str, other: str) -> bool:
    """What is no domain aligns with nothing, and a public suffix only with itself."""
    try:
        domain, other = ascii_domain(domain), ascii_domain(other)
    except ValueError:
        return False
    if domain == other or domain.split(".")[-2:] != other.split(".")[-2:]:
        return domain == other  # most mail is decided without loading the list
    organisation_of = _organisation_finder()
    organisation = organisation_of(domain)
    return organisation is not None and organisation == organisation_of(other)


@cache
def _organisation_finder() -> Callable[[str], str | None]:
    from publicsuffixlist import PSLFILE, PublicSuffixList

    rules = [*Path(PSLFILE).read_text(encoding="utf-8").splitlines(), *_SHARED_DOMAINS]
    finder: Callable[[str], str | None] = PublicSuffixList(rules, accept_unknown=True).privatesuffix
    return finder

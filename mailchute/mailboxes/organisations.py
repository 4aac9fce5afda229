"""Who owns a domain, by the public suffix list, which is loaded on first use."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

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


def organisation_of(domain: str) -> str | None:
    """The domain that its owner registered. None for a public suffix, below which anyone may have one."""
    return _organisation_finder()(domain)


@cache
def _organisation_finder() -> Callable[[str], str | None]:
    from publicsuffixlist import PSLFILE, PublicSuffixList

    rules = [*Path(PSLFILE).read_text(encoding="utf-8").splitlines(), *_SHARED_DOMAINS]
    finder: Callable[[str], str | None] = PublicSuffixList(rules, accept_unknown=True).privatesuffix
    return finder

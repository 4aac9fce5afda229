"""Whether two domains belong to one organisation: DMARC's relaxed alignment (RFC 7489 section 3.1)."""

from mailchute.addresses import ascii_domain
from mailchute.mailboxes.organisations import organisation_of


def aligned(domain: str, other: str) -> bool:
    """What is no domain aligns with nothing, and a public suffix only with itself."""
    try:
        domain, other = ascii_domain(domain), ascii_domain(other)
    except ValueError:
        return False
    if domain == other or domain.split(".")[-2:] != other.split(".")[-2:]:
        return domain == other  # most mail is decided without loading the list
    organisation = organisation_of(domain)
    return organisation is not None and organisation == organisation_of(other)

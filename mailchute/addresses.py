"""Takes mail addresses apart. Matching ignores case, and domains compare in their ASCII form."""

import re
from dataclasses import dataclass

_DOMAIN = re.compile(r"(?=.{1,253}$)([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?(\.(?!$)|$))+")
_BATV = re.compile(r"(?:prvs|msprvs1|btv1)==?[^=]+==?(.+)", re.IGNORECASE)
_SRS = re.compile(r"(srs[01][=+-]|[^=]*\+srs=)(?:.*?=)??[^=]+=[a-z2-7]{2}(?==[^=]+=|@)")


@dataclass(frozen=True, slots=True)
class Recipient:
    address: str  # lower case, without the tag
    tag: str

    @property
    def is_postmaster(self) -> bool:
        return self.address.partition("@")[0] == "postmaster"


def parse_recipient(recipient: str) -> Recipient:
    local, domain = split_address(recipient)
    username, _, tag = local.partition("+")
    return Recipient(f"{username}@{domain}", tag)


def split_address(address: str) -> tuple[str, str]:
    """The local part and the domain, as they compare. The domain is empty where there is none."""
    local, at, domain = address.strip().rpartition("@")
    if not at:
        return domain.lower(), ""
    try:
        domain = ascii_domain(domain)
    except ValueError:
        domain = domain.lower()
    # str.lower would turn the Kelvin sign into a k, and so one person's address into another's.
    return re.sub("[^\u212a]+", lambda letters: letters[0].lower(), local), domain


def ascii_domain(domain: str) -> str:
    """Lower case, in IDNA 2008 form. Raises ValueError for what is no domain."""
    name = domain.strip().removesuffix(".")
    if not name.isascii():
        import idna

        name = idna.encode(name, uts46=True).decode()
    if not _DOMAIN.fullmatch(name.lower()):
        raise ValueError(f"{domain!r} is not a domain name")
    return name.lower()


def sender_pattern(wanted: str) -> str:
    """What a person searches by: a whole address, a domain with its subdomains, or the start of a word.

    Python and PostgreSQL read this regular expression alike. It is for an address in lower case.
    """
    wanted = wanted.strip().lower()
    if "@" in wanted[1:]:
        return f"^{re.escape(wanted)}$"
    if "." in wanted or wanted.startswith("@"):
        return f"[@.]{re.escape(wanted.lstrip('@.'))}$"
    return rf"(^|\W|_){re.escape(wanted)}"


def sender_matches(wanted: str, address: str) -> bool:
    return re.search(sender_pattern(wanted), address.lower()) is not None


def without_batv(sender: str) -> str:
    """`prvs=1234abcd=ar@vendor.example` is `ar@vendor.example` with a stamp against forged bounces."""
    return stamped[1] if (stamped := _BATV.fullmatch(sender)) else sender


def without_stamps(sender: str) -> str:
    """The envelope sender less the hashes and dates of BATV and SRS, which change between tries.

    This is for telling retries apart and proves nothing. Mail ids depend on it, so it must never change.
    """
    sender = without_batv(sender).lower()
    stamped = _SRS.match(sender, 0, 320)
    return stamped[1] + sender[stamped.end() :] if stamped else sender

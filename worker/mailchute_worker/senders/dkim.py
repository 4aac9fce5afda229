"""Finds the valid DKIM signatures that are aligned with a mail's author, wherever they stand among the others.

The cheap checks come first, so only a signature that could prove something costs a DNS query.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from mailchute.errors import Unavailable
from mailchute_worker.senders.alignment import aligned
from mailchute_worker.senders.resolver import Resolver
from mailchute_worker.senders.signature import Invalid, Signature, is_key
from mailchute_worker.senders.signed_mail import AmbiguousHeader, SignedMail

MOST_KEY_LOOKUPS = 10
_MOST_KEYS_PER_NAME = 3


@dataclass(slots=True)
class DkimOutcome:
    domains: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unanswered: bool = False


def check_dkim(raw: bytes, author_domain: str, received_at: datetime, resolver: Resolver) -> DkimOutcome:
    try:
        mail = SignedMail(raw)
    except AmbiguousHeader:
        return DkimOutcome(remarks=["DKIM cannot be checked, because the header is malformed or too long."])
    if not mail.fields(b"dkim-signature"):
        return DkimOutcome(remarks=["The mail has no DKIM signature."])
    if len(mail.fields(b"from")) != 1:
        return DkimOutcome(remarks=["DKIM proves nothing, because the mail does not have exactly one From header."])
    return _Search(author_domain, received_at, resolver).through(mail)


class _Search:
    def __init__(self, author_domain: str, received_at: datetime, resolver: Resolver) -> None:
        self._author_domain, self._received_at, self._resolver = author_domain, received_at, resolver
        self._outcome = DkimOutcome()
        self._lookups = 0

    def through(self, mail: SignedMail) -> DkimOutcome:
        for signature in list(self._aligned_signatures(mail)):
            if signature.domain not in self._outcome.domains:
                self._judge(signature)
        if self._outcome.domains:
            return DkimOutcome(self._outcome.domains)  # what became of the other signatures no longer matters
        self._outcome.remarks.reverse()  # those on aligned signatures first
        return self._outcome

    def _aligned_signatures(self, mail: SignedMail) -> Iterator[Signature]:
        # Each hop adds to the top, so the author's signature is likeliest to be the lowest.
        for header_field in reversed(mail.fields(b"dkim-signature")):
            try:
                signature = Signature(header_field, mail)
            except Invalid:
                self._outcome.remarks.append("A DKIM signature is malformed.")
                continue
            if aligned(signature.domain, self._author_domain):
                yield signature
            else:
                self._remark(signature, f"says nothing about {self._author_domain}")

    def _judge(self, signature: Signature) -> None:
        try:
            signature.check_without_key(self._received_at)
            _check_with_any(signature, self._keys(signature))
        except Invalid as fault:
            self._remark(signature, str(fault))
        except Unavailable:
            self._outcome.unanswered = True
            self._remark(signature, "could not be checked, because DNS gave no answer")
        else:
            self._outcome.domains.append(signature.domain)

    def _keys(self, signature: Signature) -> list[bytes]:
        self._lookups += 1
        if self._lookups > MOST_KEY_LOOKUPS:
            raise Invalid(f"was not checked, because {MOST_KEY_LOOKUPS} others were")
        keys = sorted(filter(is_key, self._resolver.lookup(signature.key_name, "TXT")))
        if not keys:
            raise Invalid(f"has no key in DNS at {signature.key_name}")
        return keys[:_MOST_KEYS_PER_NAME]

    def _remark(self, signature: Signature, fault: str) -> None:
        self._outcome.remarks.append(f"The DKIM signature of {signature.domain} {fault}.")


def _check_with_any(signature: Signature, keys: list[bytes]) -> None:
    """A careless rotation leaves the old key beside the new one."""
    for key in keys[:-1]:
        with suppress(Invalid):
            return signature.check_with_key(key)
    return signature.check_with_key(keys[-1])

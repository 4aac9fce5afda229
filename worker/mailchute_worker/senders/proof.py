"""What SPF and DKIM prove about one copy of a mail. Headers that claim a pass are never read.

A proof is stored for ever beside the raw mail, so its JSON may gain fields but never lose or change one.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

from mailchute.addresses import split_address
from mailchute.envelope import Envelope
from mailchute.text import one_line
from mailchute_worker.senders.alignment import aligned
from mailchute_worker.senders.forwarding import is_forwarded
from mailchute_worker.senders.resolver import Resolver

__all__ = ["Proof", "aligned", "prove"]

DNS_SECONDS_PER_CHECK = 20  # RFC 7208 section 4.6.4. Each check has its own, so a slow SPF cannot starve DKIM.
_MOST_REMARKS, _LONGEST_REMARK = 6, 300


@dataclass(frozen=True, slots=True)
class Proof:
    spf: str = "none"  # the RFC 7208 result, except that a pass which anyone would get is "neutral"
    spf_domain: str = ""  # the envelope sender's domain, or the HELO name for the null sender
    dkim_domains: tuple[str, ...] = ()  # the d= of valid signatures that are aligned with the author
    incomplete: bool = False  # DNS left a check open; the other check may still have passed
    remarks: tuple[str, ...] = ()  # sentences for people on why a check failed

    def spf_vouches_for(self, domain: str, envelope: Envelope) -> bool:
        """A forwarder's own domain passes SPF for whatever it forwards, forgeries of that domain included.

        So does its HELO name, and a null sender stays null, so nothing would show that the mail was forwarded.
        """
        is_first_hand = bool(envelope.sender) and not is_forwarded(envelope.sender)
        return self.spf == "pass" and is_first_hand and aligned(self.spf_domain, domain)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(
            fields["spf"],
            fields["spf_domain"],
            tuple(fields["dkim_domains"]),
            fields["incomplete"],
            tuple(fields["remarks"]),
        )


def prove(raw: bytes, envelope: Envelope, author: str | None, resolver: Resolver) -> Proof:
    """`author` is the one From address, if there is one. Whatever the mail and DNS hold, this does not raise."""
    # Imported here, because a worker whose mailboxes have no whitelist never needs these libraries.
    from mailchute_worker.senders.dkim import DkimOutcome, check_dkim
    from mailchute_worker.senders.spf import check_spf

    author_domain = split_address(author or "")[1]
    spf = check_spf(envelope, resolver.within(DNS_SECONDS_PER_CHECK))
    spf_remark, dkim = spf.remark, DkimOutcome()
    if author_domain and not Proof(spf.result, spf.domain).spf_vouches_for(author_domain, envelope):
        passed_for = "the forwarder" if is_forwarded(envelope.sender) else spf.domain
        passed_for = passed_for if envelope.sender else "the server's own name, with no envelope sender"
        spf_remark = spf.remark or f"SPF passes for {passed_for}, which says nothing about {author_domain}."
        dkim = check_dkim(raw, author_domain, envelope.received_at, resolver.within(DNS_SECONDS_PER_CHECK))
    incomplete = spf.result == "temperror" or dkim.unanswered
    return Proof(spf.result, spf.domain, tuple(dkim.domains), incomplete, _fit_to_show([spf_remark, *dkim.remarks]))


def _fit_to_show(remarks: list[str]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(filter(None, remarks)))
    return tuple(one_line(remark[:_LONGEST_REMARK]) for remark in distinct[:_MOST_REMARKS])

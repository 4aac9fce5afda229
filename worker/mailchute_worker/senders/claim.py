"""Who a mail says it is from, and what backs that up."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from mailchute.addresses import split_address, without_batv
from mailchute.envelope import Envelope
from mailchute.mailboxes.whitelist import matching_entries
from mailchute_worker.senders.forwarding import is_forwarded, own_address
from mailchute_worker.senders.proof import Proof, aligned


class VerifiedBy(StrEnum):
    OPERATOR = "operator"
    RELAY = "relay"
    SPF = "spf"
    DKIM = "dkim"
    FORWARDER = "forwarder"


@dataclass(frozen=True, slots=True)
class Claim:
    envelope: Envelope
    author: str  # the one From address, or empty
    trust: VerifiedBy | None = None  # an operator or a relay, whose word needs no proof
    proof: Proof = Proof()  # noqa: RUF009 (it is frozen)

    @property
    def verified_by(self) -> VerifiedBy | None:
        if self.trust:
            return self.trust
        if self.proof.spf_vouches_for(self._author_domain, self.envelope):
            return VerifiedBy.SPF
        return VerifiedBy.DKIM if any(aligned(each, self._author_domain) for each in self.proof.dkim_domains) else None

    @property
    def sender_is_proven(self) -> bool:
        """Whether the envelope sender speaks for the author. DKIM cannot say: it does not sign the envelope."""
        sender = self.envelope.sender
        if self.trust is VerifiedBy.RELAY:
            return not is_forwarded(sender) and aligned(split_address(sender)[1], self._author_domain)
        return self.verified_by in (VerifiedBy.OPERATOR, VerifiedBy.SPF)

    def proven_entries(self, entries: tuple[str, ...]) -> set[str]:
        by_author = matching_entries(entries, self.author) if self.verified_by else set()
        by_sender = matching_entries(entries, without_batv(self.envelope.sender)) if self.sender_is_proven else set()
        return by_author | by_sender

    def names_one_of(self, forwarders: tuple[str, ...]) -> bool:
        return bool(matching_entries(forwarders, own_address(self.envelope.sender)))

    def comes_through(self, forwarders: tuple[str, ...]) -> bool:
        return bool(self.trust or self.proof.spf == "pass") and self.names_one_of(forwarders)

    def at_best(self) -> Self:
        """The claim as it would stand if every open DNS question were answered in its favour."""
        if not self.proof.incomplete:
            return self
        spf = "pass" if self.proof.spf == "temperror" else self.proof.spf
        return replace(self, proof=Proof(spf, self.proof.spf_domain, (self._author_domain,)))

    @property
    def _author_domain(self) -> str:
        return split_address(self.author)[1]

"""Who a mail says it is from, and what backs that up."""

from dataclasses import dataclass
from enum import StrEnum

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
    author: str | None
    trust: VerifiedBy | None
    proof: Proof | None

    @property
    def author_domain(self) -> str:
        return split_address(self.author or "")[1]

    @property
    def verified_by(self) -> VerifiedBy | None:
        if self.trust or not (self.proof and self.author_domain):
            return self.trust
        if self.proof.spf_vouches_for(self.author_domain, self.envelope):
            return VerifiedBy.SPF
        return VerifiedBy.DKIM if any(aligned(each, self.author_domain) for each in self.proof.dkim_domains) else None

    @property
    def proven_addresses(self) -> list[str]:
        verified_by, sender = self.verified_by, without_batv(self.envelope.sender)
        sender_counts = verified_by in (VerifiedBy.OPERATOR, VerifiedBy.SPF) or (
            verified_by is VerifiedBy.RELAY
            and not is_forwarded(sender)
            and aligned(split_address(sender)[1], self.author_domain)
        )
        return [self.author or ""] * bool(verified_by) + [sender] * sender_counts

    def comes_through(self, forwarders: tuple[str, ...]) -> bool:
        sender_is_real = bool(self.trust or (self.proof and self.proof.spf == "pass"))
        return bool(forwarders and sender_is_real and matching_entries(forwarders, own_address(self.envelope.sender)))

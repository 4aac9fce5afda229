"""Decides whether a mailbox takes mail from this sender. An open DNS question never lets a mail in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from ipaddress import ip_address

from mailchute.addresses import split_address
from mailchute.envelope import Envelope
from mailchute.mailboxes.model import Mailbox
from mailchute.mailboxes.whitelist import matching_entries
from mailchute.settings import Settings
from mailchute.vocabulary import Why
from mailchute_worker.senders import refusals
from mailchute_worker.senders.claim import Claim, VerifiedBy
from mailchute_worker.senders.disposable import DisposableDomains
from mailchute_worker.senders.proof import Proof


@dataclass(frozen=True, slots=True)
class Admission:
    hold: Why | None = None
    verified_by: VerifiedBy | None = None  # None too while the verdict waits for DNS
    proof: Proof | None = None  # None where DNS was not needed


class Gate:
    def __init__(self, settings: Settings) -> None:
        self._relays = settings.trusted_relays
        self._disposable = DisposableDomains(settings)

    def admit(
        self, mailbox: Mailbox, envelope: Envelope, author: str | None, stored: Proof | None, prove: Callable[[], Proof]
    ) -> Admission:
        """`author` is the one From address. `prove` asks DNS, and is called only if nothing else decides."""
        claim = Claim(envelope, author or "", self.trust_in(envelope))
        if claim.trust or not mailbox.whitelist or matching_entries(mailbox.no_proof, claim.author):
            hold = self._hold(mailbox, claim)
            return Admission(hold, None if hold and not author else claim.trust)
        earlier = stored and self._by_proof(mailbox, claim, stored)
        if earlier and earlier.verified_by and not (earlier.hold and claim.names_one_of(mailbox.forwarders)):
            return earlier  # DNS could add nothing
        return self._by_proof(mailbox, claim, _keeping_passes(stored, prove()) if stored else prove())

    def trust_in(self, envelope: Envelope) -> VerifiedBy | None:
        if envelope.vouched:
            return VerifiedBy.OPERATOR
        if envelope.from_this_machine:
            return VerifiedBy.RELAY
        try:
            client = ip_address(envelope.client_address.lower().removeprefix("ipv6:"))
        except ValueError:
            return None
        client = getattr(client, "ipv4_mapped", None) or client
        return VerifiedBy.RELAY if any(client in network for network in self._relays) else None

    def _by_proof(self, mailbox: Mailbox, claim: Claim, proof: Proof) -> Admission:
        claim = replace(claim, proof=proof)
        hold = self._hold(mailbox, claim)
        if hold and not self._hold(mailbox, claim.at_best()):
            return Admission(refusals.NO_DNS, None, proof)
        through_forwarder = VerifiedBy.FORWARDER if claim.comes_through(mailbox.forwarders) else None
        return Admission(hold, claim.verified_by or through_forwarder, proof)

    def _hold(self, mailbox: Mailbox, claim: Claim) -> Why | None:
        if claim.comes_through(mailbox.forwarders):
            return None
        entries = claim.proven_entries(mailbox.whitelist) | matching_entries(mailbox.no_proof, claim.author)
        named = entries | matching_entries(mailbox.whitelist, claim.author)
        if all(entry.startswith("*.") for entry in named) and (domain := self._disposable_domain(claim)):
            return refusals.disposable(mailbox, domain)
        return refusals.not_let_in(mailbox, claim) if mailbox.whitelist and not entries else None

    def _disposable_domain(self, claim: Claim) -> str | None:
        domains = (split_address(address)[1] for address in (claim.author, claim.envelope.sender))
        return next((domain for domain in domains if domain in self._disposable), None)


def _keeping_passes(stored: Proof, fresh: Proof) -> Proof:
    """Keys rotate and servers move, so what passed once is not put to the test again."""
    spf = stored if stored.spf == "pass" else fresh
    return replace(
        fresh, spf=spf.spf, spf_domain=spf.spf_domain, dkim_domains=stored.dkim_domains or fresh.dkim_domains
    )

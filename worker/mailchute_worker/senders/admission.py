"""Decides whether a mailbox takes mail from this sender."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from ipaddress import ip_address

from mailchute.addresses import split_address, without_batv
from mailchute.envelope import Envelope
from mailchute.mailboxes.model import Mailbox
from mailchute.mailboxes.whitelist import matching_entries
from mailchute.settings import Settings
from mailchute.vocabulary import Reason, Why
from mailchute_worker.senders.claim import Claim, VerifiedBy
from mailchute_worker.senders.disposable import DisposableDomains
from mailchute_worker.senders.forwarding import own_address
from mailchute_worker.senders.proof import Proof


@dataclass(frozen=True, slots=True)
class Admission:
    hold: Why | None = None
    verified_by: VerifiedBy | None = None
    proof: Proof | None = None  # None where DNS was not needed


class Gate:
    def __init__(self, settings: Settings) -> None:
        self._relays = settings.trusted_relays
        self._disposable = DisposableDomains(settings)

    def admit(
        self, mailbox: Mailbox, envelope: Envelope, author: str | None, stored: Proof | None, prove: Callable[[], Proof]
    ) -> Admission:
        """`author` is the one From address. `prove` asks DNS, and is called only if nothing else decides."""
        trust = self.trust_in(envelope)
        if trust or not mailbox.whitelist or matching_entries(mailbox.no_proof, author or ""):
            return self._decide(mailbox, Claim(envelope, author, trust, None))
        if stored and (earlier := self._decide(mailbox, Claim(envelope, author, None, stored))).verified_by:
            return earlier  # keys rotate, so a pass is not put to the test again
        return self._decide(mailbox, Claim(envelope, author, None, _keeping_spf_pass(stored, prove())))

    def trust_in(self, envelope: Envelope) -> VerifiedBy | None:
        if envelope.vouched:
            return VerifiedBy.OPERATOR
        try:
            client = ip_address(envelope.client_address.lower().removeprefix("ipv6:"))
        except ValueError:
            return None
        client = getattr(client, "ipv4_mapped", None) or client
        return VerifiedBy.RELAY if any(client in network for network in self._relays) else None

    def _decide(self, mailbox: Mailbox, claim: Claim) -> Admission:
        if claim.comes_through(mailbox.forwarders):
            return Admission(None, claim.trust or VerifiedBy.FORWARDER, claim.proof)
        proven = {entry for address in claim.proven_addresses for entry in matching_entries(mailbox.whitelist, address)}
        entries = proven | matching_entries(mailbox.no_proof, claim.author or "")
        hold = None
        if mailbox.whitelist and not entries:
            hold = _refusal(mailbox, claim)
        is_named = any(not entry.startswith("*.") for entry in matching_entries(mailbox.whitelist, claim.author or ""))
        if not (is_named or any(not entry.startswith("*.") for entry in entries)):
            hold = self._disposable_hold(claim) or hold
        return Admission(hold, claim.verified_by, claim.proof)

    def _disposable_hold(self, claim: Claim) -> Why | None:
        for address in claim.author or "", claim.envelope.sender:
            if (domain := split_address(address)[1]) and domain in self._disposable:
                advice = "Release the mail if you expected it, or whitelist that exact address."
                return Why(Reason.DISPOSABLE_DOMAIN, f"{domain} hands out throwaway addresses. {advice}")
        return None


def _keeping_spf_pass(stored: Proof | None, fresh: Proof) -> Proof:
    return replace(fresh, spf="pass", spf_domain=stored.spf_domain) if stored and stored.spf == "pass" else fresh


def _refusal(mailbox: Mailbox, claim: Claim) -> Why:
    envelope, author = claim.envelope, claim.author
    could_match = (
        matching_entries(mailbox.whitelist, author or "")
        or matching_entries(mailbox.whitelist, without_batv(envelope.sender))
        or matching_entries(mailbox.forwarders, own_address(envelope.sender))
    )
    if could_match and not claim.verified_by and claim.proof and claim.proof.incomplete:
        return Why(Reason.DNS_UNAVAILABLE, "DNS gave no answer, so the sender is not verified. Replay the mail later.")
    if author is None:
        cause = "The mail has no single From address, so nothing can prove who wrote it."
    elif claim.verified_by or not matching_entries(mailbox.whitelist, author):
        advice = "If you know this sender, whitelist them and release their mail. Otherwise discard it."
        return Why(Reason.SENDER_NOT_WHITELISTED, f"{author} is not on the whitelist of {mailbox.name}. {advice}")
    else:
        cause = " ".join([f"Nothing proves that {author} sent this.", *(claim.proof.remarks if claim.proof else ())])
    return Why(Reason.SENDER_UNVERIFIED, f"{cause} It may be forged: ask the supplier before you release it.")

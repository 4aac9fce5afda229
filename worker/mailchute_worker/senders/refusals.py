"""Why a sender's mail is held, in sentences that say what to do."""

from mailchute.mailboxes.model import Mailbox
from mailchute.mailboxes.whitelist import matching_entries
from mailchute.vocabulary import Reason, Why
from mailchute_worker.senders.claim import Claim

_MAY_BE_FORGED = "It may be forged: ask the supplier before you release it."
NO_DNS = Why(
    Reason.DNS_UNAVAILABLE,
    f"DNS gave no answer, so the sender is not verified. Replay the mail once DNS answers. {_MAY_BE_FORGED}",
)


def disposable(mailbox: Mailbox, domain: str) -> Why:
    # Whitelisting is bad advice for an open mailbox, whose first entry would shut out everyone else.
    advice = "Release the mail if you expected it" + (", or whitelist the exact address." if mailbox.whitelist else ".")
    return Why(Reason.DISPOSABLE_DOMAIN, f"{domain} hands out throwaway addresses. {advice}")


def not_let_in(mailbox: Mailbox, claim: Claim) -> Why:
    if not claim.author:
        cause = "The mail has no single From address, so nothing can prove who wrote it."
        return Why(Reason.SENDER_UNVERIFIED, f"{cause} {_MAY_BE_FORGED}")
    if matching_entries(mailbox.whitelist, claim.author):
        return Why(Reason.SENDER_UNVERIFIED, _unproven(f"Nothing proves that {claim.author} sent this.", claim))
    cause = f"{claim.author} is not on the whitelist of {mailbox.name}."
    if claim.names_one_of(mailbox.forwarders):
        return Why(Reason.SENDER_UNVERIFIED, _unproven(f"{cause} Nothing proves that its forwarder sent this.", claim))
    if claim.verified_by:
        advice = "If you know this sender, whitelist them and release their mail. Otherwise discard it."
    else:
        advice = "Nor is the sender verified. Release the mail if you are sure of it. Otherwise discard it."
    return Why(Reason.SENDER_NOT_WHITELISTED, f"{cause} {advice}")


def _unproven(cause: str, claim: Claim) -> str:
    return " ".join([cause, *claim.proof.remarks, _MAY_BE_FORGED])

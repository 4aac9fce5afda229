"""Accepts one mail, whichever door it came through. Once `accept` returns, the mail cannot be lost."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from mailchute.envelope import Envelope
from mailchute.errors import BadInput
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import mail_job
from mailchute.stores.raw import Copy, copy_key
from mailchute.text import one_line
from mailchute_handler.identity import identify

_LONGEST_VALUE = 512  # twice what RFC 5321 allows a path
_FIRST_BLOCK = re.compile(rb"(?:\xef\xbb\xbf)?\s*+((?:[^\r\n]++(?:\r\n?|\n)?)*+)")
_MAIL_FIELD = re.compile(
    rb"(?<![^\r\n])(from|to|cc|subject|date|received|return-path|message-id|mime-version|content-[\w-]+)[ \t]*:", re.I
)


@dataclass(frozen=True, slots=True)
class Receipt:
    mail_id: str
    duplicate: bool

    def __str__(self) -> str:
        return f"{'already accepted' if self.duplicate else 'accepted'} as {self.mail_id}"


def accept(
    stores: Stores, content: bytes, envelope: Envelope, at_once: Callable[[Copy], None] | None = None
) -> Receipt:
    """The order matters: Redis learns of a mail last, so that its key never stands for one that is not safe.

    `at_once` takes the stored copy in place of a job.
    """
    copy = _named(content, _cleaned(envelope))
    # A copy from elsewhere may carry the proof that the first one lacked, so it is no mere repeat.
    origin = "operator" if envelope.vouched else copy.envelope.client_address
    seen_from = None if at_once else stores.seen.origin_of(copy.mail_id)
    is_new = seen_from is None
    if seen_from != origin:
        is_new &= stores.raw.put(copy)
        if at_once:
            at_once(copy)
        else:
            stores.jobs.publish([mail_job(copy.key)])
            stores.seen.remember(copy.mail_id, origin)
    log.info("accepted", mail_id=copy.mail_id, queue_id=copy.envelope.queue_id, size=len(content), duplicate=not is_new)
    return Receipt(copy.mail_id, duplicate=not is_new)


def knowing_repeats(stores: Stores, receipt: Receipt, envelope: Envelope) -> Receipt:
    """Also calls a mail a duplicate where Redis did not know it, but the raw store has another copy of that day."""
    if receipt.duplicate:
        return receipt
    return replace(receipt, duplicate=len(list(stores.raw.copies(envelope.received_at.date(), receipt.mail_id))) > 1)


def require_mail(content: bytes) -> None:
    """For input from files and standard input, where the wrong thing is easily given."""
    if not content or content.isspace():
        raise BadInput("The input is empty. Give one mail in RFC 822 form, as in an .eml file.")
    first_block = _FIRST_BLOCK.match(content, 0, 1 << 20)
    if not (first_block and _MAIL_FIELD.search(first_block[1])):
        raise BadInput("The input is not a mail: it starts with no header such as From or Subject. Give an .eml file.")


def piped_envelope(options: dict[str, str]) -> Envelope:
    required = options["sender"], options["recipient"], options["client-address"]
    return Envelope(*required, client_helo=options.get("client-helo", ""), queue_id=options.get("queue-id", ""))


def _named(content: bytes, envelope: Envelope) -> Copy:
    mail_id, copy_hash = identify(content, envelope)
    return Copy(copy_key(envelope.received_at.date(), mail_id, copy_hash), mail_id, envelope, content)


def _cleaned(envelope: Envelope) -> Envelope:
    def clean(value: str) -> str:
        return one_line(value[:_LONGEST_VALUE])

    return replace(
        envelope,
        # Cutting the end off could turn a stranger's domain into a supplier's.
        sender=one_line(envelope.sender[-_LONGEST_VALUE:]),
        recipient=clean(envelope.recipient),
        client_address=clean(envelope.client_address),
        client_helo=clean(envelope.client_helo),
        queue_id=clean(envelope.queue_id),
    )

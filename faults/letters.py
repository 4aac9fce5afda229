"""The mail of a fault run. The same seed gives the same letters, in the same order."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP

SENDER = "billing@vendor.example"
_RESENT = 0.15  # as by a server that missed our 250
_WITH_TERMS = 0.1  # the same file in many mails, for workers to race over
_LARGE = 0.02  # long enough in a pipe or socket to be cut in the middle


@dataclass(frozen=True, slots=True)
class Letter:
    subject: str  # no other letter has it
    mailbox: str
    files: tuple[str, ...]  # the SHA-256 of each
    content: bytes


def write_letters(count: int, mailboxes: Sequence[str], seed: int) -> list[Letter]:
    dice = random.Random(seed)
    terms = _pdf(dice, 5000)
    return [_letter(number, dice.choice(mailboxes), terms, dice) for number in range(count)]


def with_retries(letters: Sequence[Letter], seed: int) -> list[Letter]:
    """Some come twice: side by side, a moment later, or much later."""
    dice, places = random.Random(seed), list(enumerate(letters))
    places += [(place + dice.choice((0, 5, 200)), letter) for place, letter in places if dice.random() < _RESENT]
    return [letter for _, letter in sorted(places, key=lambda pair: pair[0])]


def _letter(number: int, mailbox: str, terms: bytes, dice: random.Random) -> Letter:
    sizes = [2_000_000 if dice.random() < _LARGE else 20_000 for _ in range(dice.choice((0, 1, 1, 1, 1, 1, 2, 3)))]
    files = [_pdf(dice, size) for size in sizes] + [terms] * (dice.random() < _WITH_TERMS)
    subject = f"Invoice {number}"
    content = _message(subject, dice.choices((f"own-{number}", "reused", None), (8, 1, 1))[0], files)
    return Letter(subject, mailbox, tuple(hashlib.sha256(file).hexdigest() for file in files), content)


def _message(subject: str, message_id: str | None, files: list[bytes]) -> bytes:
    message = EmailMessage(SMTP)
    message["From"], message["Subject"], message["Date"] = SENDER, subject, "Mon, 15 Jan 2024 10:30:00 +0000"
    if message_id:
        message["Message-ID"] = f"<{message_id}@vendor.example>"
    message.set_content("Please find our invoice attached.")
    message.make_mixed(boundary="=next-part")
    for position, file in enumerate(files):
        message.add_attachment(file, "application", "pdf", filename=f"invoice-{position}.pdf")
    return message.as_bytes()


def _pdf(dice: random.Random, size: int) -> bytes:
    return b"%PDF-1.4\n" + dice.randbytes(size) + b"\n%%EOF\n"

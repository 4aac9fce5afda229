"""All that is known about a mail before it is judged."""

from dataclasses import dataclass
from typing import Any

from mailchute.addresses import parse_recipient
from mailchute.mailboxes.directory import mailbox_by_id, mailbox_for
from mailchute.mailboxes.model import Mailbox
from mailchute.notes import Action, Note
from mailchute.queries.mail import copies_of, find_mail, history_of, parts_of
from mailchute.records import Mail, Part
from mailchute.stores import Stores
from mailchute.stores.raw import Copy
from mailchute.vocabulary import Status
from mailchute_worker.processing.occasion import Cause
from mailchute_worker.senders.proof import Proof


@dataclass(frozen=True, slots=True)
class Known:
    copy: Copy
    mailbox: Mailbox | None
    mail: Mail | None
    parts: list[Part]
    notes: list[Note]  # oldest first, from the last erasure on
    proof: Proof | None  # what DNS once proved about this copy

    @property
    def is_erased(self) -> bool:
        """The same mail, sent again after the erasure, is new mail."""
        return any(note.at >= self.copy.envelope.received_at for note in self.noted(Action.ERASED))

    @property
    def is_processed(self) -> bool:
        return self.mail is not None and self.mail.status is Status.PROCESSED

    @property
    def discard(self) -> Note | None:
        last = self.noted(Action.RELEASED, Action.DISCARDED)[-1:]
        return last[0] if last and last[0].action is Action.DISCARDED and not self.is_processed else None

    @property
    def release(self) -> Note | None:
        """It covers the copy that the person saw, and no other."""
        return next((note for note in self.noted(Action.RELEASED)[::-1] if note.data["key"] == self.copy.key), None)

    def noted(self, *actions: Action) -> list[Note]:
        return [note for note in self.notes if note.action in actions]


def recall(stores: Stores, copy: Copy, cause: Cause) -> Known:
    """New mail costs two queries. Only a replay or a decision reads the notes in the raw store."""
    parts: list[Part] = []
    notes: list[Note] = []
    proofs: list[Any] = []
    with stores.database.read() as connection:
        mail = find_mail(connection, copy.mail_id)
        if mail and mail.mailbox_id:  # `postmaster@` may lead elsewhere by now
            mailbox: Mailbox | None = mailbox_by_id(connection, mail.mailbox_id)
        else:
            mailbox = mailbox_for(connection, parse_recipient(copy.envelope.recipient), stores.settings)
        if mail:
            parts, notes = parts_of(connection, [mail.id])[mail.id], history_of(connection, mail.id)
            proofs = [each.proof for each in copies_of(connection, mail.id) if each.key == copy.key and each.proof]
    if cause is not Cause.ARRIVAL:
        notes = stores.raw.notes(copy.mail_id)
        proofs += [
            note.data["proof"] for note in notes if note.action is Action.PROVED and note.data["key"] == copy.key
        ]
    return Known(copy, mailbox, mail, parts, _since_erasure(notes), Proof.from_json(proofs[-1]) if proofs else None)


def _since_erasure(notes: list[Note]) -> list[Note]:
    erasures = [index for index, note in enumerate(notes) if note.action is Action.ERASED]
    return notes[erasures[-1] :] if erasures else notes

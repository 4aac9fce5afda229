"""All that is known about a mail before it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import BindParameter, Connection, bindparam, select, union_all

from mailchute.addresses import parse_recipient
from mailchute.mailboxes.directory import mailbox_by_id, mailbox_for
from mailchute.mailboxes.model import Mailbox
from mailchute.notes import Action, Note
from mailchute.queries.mail import copies_of, find_mail, history_of, parts_of
from mailchute.records import Mail, Part
from mailchute.stores import Stores
from mailchute.stores.raw import Copy, RawStore
from mailchute.tables.mail import history, mails
from mailchute.vocabulary import Status
from mailchute_worker.processing.occasion import Cause
from mailchute_worker.senders.proof import Proof

_IDS: BindParameter[str] = bindparam("ids", expanding=True)
_MET_BEFORE = union_all(  # an erased mail has only its history
    select(mails.c.id).where(mails.c.id.in_(_IDS)), select(history.c.mail_id).where(history.c.mail_id.in_(_IDS))
)


@dataclass(frozen=True, slots=True)
class Known:
    copy: Copy
    mailbox: Mailbox | None
    mail: Mail | None
    parts: list[Part]
    notes: list[Note]  # oldest first, from the last erasure on
    proof: Proof | None  # what DNS once proved about this copy
    was_rebuilt: bool = False  # this database has the mail from a rebuild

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
        has_gone_through = self.mail and self.is_processed and not self.mail.needs_attention
        return last[0] if last and last[0].action is Action.DISCARDED and not has_gone_through else None

    @property
    def release(self) -> Note | None:
        """It covers the copy that the person saw, and no other."""
        return next((note for note in self.noted(Action.RELEASED)[::-1] if note.data["key"] == self.copy.key), None)

    def is_rebuild(self, cause: Cause) -> bool:
        """Whether an earlier database has dealt with what this judgement finds, so that nobody is to be told again."""
        if cause is not Cause.REPLAY or (self.mailbox and self.copy.envelope.received_at >= self.mailbox.installed_at):
            return False
        if self.mail is None:
            return True
        # A rebuild goes on until it has met the mail's mailbox and its other copies. Any later change is news.
        return self.was_rebuilt and (self.mail.mailbox_id is None or self.copy.key != self.mail.raw_key)

    def was_never_announced(self, cause: Cause) -> bool:
        """A rebuild took the mail for old, but its job was still waiting, so the earlier database never saw it."""
        return cause is Cause.ARRIVAL and self.was_rebuilt and bool(self.mail and self.mail.raw_key == self.copy.key)

    def noted(self, *actions: Action) -> list[Note]:
        return [note for note in self.notes if note.action in actions]


def recall(stores: Stores, copy: Copy, cause: Cause) -> Known:
    return recall_all(stores, [copy], cause)[0]


def recall_all(stores: Stores, copies: Sequence[Copy], cause: Cause) -> list[Known]:
    """New mails share one query, and one for each recipient. Only a replay or a decision reads the raw store."""
    with stores.database.read() as connection:
        met_before = set(connection.scalars(_MET_BEFORE, {"ids": [copy.mail_id for copy in copies]}))
        recipients = {copy.envelope.recipient for copy in copies}
        mailboxes = {each: mailbox_for(connection, parse_recipient(each), stores.settings) for each in recipients}
        new = [Known(copy, mailboxes[copy.envelope.recipient], None, [], [], None) for copy in copies]
        known = [_with_records(connection, each) if each.copy.mail_id in met_before else each for each in new]
    return known if cause is Cause.ARRIVAL else [_with_stored_notes(stores.raw, each) for each in known]


def _with_records(connection: Connection, known: Known) -> Known:
    copy, mailbox = known.copy, known.mailbox
    mail = find_mail(connection, copy.mail_id)
    if mail and mail.mailbox_id and not (mailbox and mailbox.id == mail.mailbox_id):
        mailbox = mailbox_by_id(connection, mail.mailbox_id)  # `postmaster@` leads elsewhere by now
    parts = parts_of(connection, [copy.mail_id])[copy.mail_id]
    notes = _since_erasure(history_of(connection, copy.mail_id))
    was_rebuilt = any(note.action is Action.REBUILT for note in notes)
    proof = next((each.proof for each in copies_of(connection, copy.mail_id) if each.key == copy.key), None)
    return Known(copy, mailbox, mail, parts, notes, Proof.from_json(proof) if proof else None, was_rebuilt)


def _with_stored_notes(raw: RawStore, known: Known) -> Known:
    known = replace(known, notes=_since_erasure(raw.notes(known.copy.mail_id)))
    proofs = [note.data["proof"] for note in known.noted(Action.PROVED) if note.data["key"] == known.copy.key]
    return replace(known, proof=Proof.from_json(proofs[-1])) if proofs else known


def _since_erasure(notes: list[Note]) -> list[Note]:
    erasures = [index for index, note in enumerate(notes) if note.action is Action.ERASED]
    return notes[erasures[-1] :] if erasures else notes

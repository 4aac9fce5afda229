"""Writes one judgement: mail, copy, documents, parts and history, inside the caller's transaction."""

from dataclasses import dataclass, fields, replace
from typing import Any

from sqlalchemy import Connection, delete, update

from mailchute import search
from mailchute.notes import Action, Note
from mailchute.records import Mail, Part
from mailchute.stores.database import insert_new
from mailchute.tables.mail import copies, documents, history, mails, parts
from mailchute.vocabulary import Output, Reason, Status, Verdict
from mailchute_worker.processing.known import Known
from mailchute_worker.processing.occasion import Outcome
from mailchute_worker.processing.part_verdicts import SAME_FILE, with_verdict
from mailchute_worker.senders.proof import Proof

_NO_DOCUMENTS = "No file in it became a document. Read it: it may link to an invoice, or hold one in its text."


class Overtaken(Exception):
    """Someone else wrote this mail's record first. Judge it again in the light of that."""


@dataclass(frozen=True, slots=True)
class Judgement:
    mail: Mail
    parts: list[Part]
    body: str

    def wanted_documents(self, known: Known) -> dict[str, Part]:
        """The first part for each document that this mail was not linked to before."""
        linked = {part.document_id for part in known.parts}
        wanted = [part for part in self.parts if part.document_id and part.document_id not in linked]
        return {str(part.document_id): part for part in reversed(wanted)}


def record(connection: Connection, known: Known, judgement: Judgement) -> tuple[Outcome, list[Part]]:
    wanted = judgement.wanted_documents(known)
    # Nearly always every wanted document is new, and then the mail's row is written once.
    expected = _counted(known, judgement.mail, _settled(known, judgement.parts, wanted))
    _write_mail(connection, known, expected, judgement)
    made = _insert_documents(connection, expected, wanted)
    settled = _settled(known, judgement.parts, made)
    mail = _counted(known, judgement.mail, settled)
    if mail != expected:
        connection.execute(update(mails).where(mails.c.id == mail.id).values(document_count=mail.document_count))
    if known.parts:
        connection.execute(delete(parts).where(parts.c.mail_id == mail.id))
    if settled:
        connection.execute(insert_new(connection, parts), [_row(part) for part in settled])
    return Outcome(known.mail, mail, sorted(made.values(), key=lambda part: part.position)), settled


def record_copy(connection: Connection, known: Known, proof: Proof | None) -> None:
    envelope = known.copy.envelope
    row = {name: getattr(envelope, name) for name in ("received_at", "client_address", "queue_id", "vouched")}
    row |= {"key": known.copy.key, "mail_id": known.copy.mail_id, "proof": proof and proof.to_json()}
    connection.execute(insert_new(connection, copies), row)
    if known.mail and proof and proof != known.proof:
        connection.execute(update(copies).where(copies.c.key == known.copy.key).values(proof=row["proof"]))
    if known.mail and envelope.queue_id:
        search.add_words(connection, known.mail.id, envelope.queue_id)


def record_notes(connection: Connection, notes: list[Note]) -> None:
    rows = [_row(note) | {"key": note.key} for note in notes if note.action is not Action.PROVED]
    if rows:
        connection.execute(insert_new(connection, history), rows)


def apply_voids(connection: Connection, known: Known) -> list[str]:
    """Gives the documents that stood until now."""
    voided: list[str] = []
    for note in known.noted(Action.VOIDED):
        standing = (documents.c.id == note.data["document_id"]) & documents.c.voided_at.is_(None)
        voided += connection.scalars(
            update(documents).where(standing).values(voided_at=note.at).returning(documents.c.id)
        )
    return voided


def _settled(known: Known, judged: list[Part], made: dict[str, Part]) -> list[Part]:
    owned = {(part.document_id, part.occurrence) for part in known.parts if part.verdict is Verdict.DOCUMENT}
    owned |= {(document_id, part.occurrence) for document_id, part in made.items()}
    return [
        with_verdict(part, Verdict.DUPLICATE, SAME_FILE)
        if part.verdict is Verdict.DOCUMENT and (part.document_id, part.occurrence) not in owned
        else part
        for part in judged
    ]


def _counted(known: Known, mail: Mail, settled: list[Part]) -> Mail:
    made = sum(part.verdict is Verdict.DOCUMENT for part in settled)
    mail = replace(mail, part_count=len(settled), document_count=made)
    if mail.status is not Status.PROCESSED or known.mailbox is None:
        return mail
    if known.mailbox.output is Output.DOCUMENTS and not any(part.document_id for part in settled):
        return replace(mail, reason=Reason.NO_DOCUMENTS, detail=_NO_DOCUMENTS)
    return replace(mail, reason=None, detail=None)


def _write_mail(connection: Connection, known: Known, mail: Mail, judgement: Judgement) -> None:
    row = _row(mail)
    del row["mailbox"]
    labels = [mail.sender, mail.from_address, mail.message_id, known.copy.envelope.queue_id, *mail.contacts["from"]]
    text = " ".join([*labels, mail.subject, *(part.name for part in judgement.parts), judgement.body])
    if known.mail is None:
        row |= {"body": judgement.body, "words": search.words_of(text)}
        written = connection.execute(insert_new(connection, mails, returning="id"), row).first() is not None
    else:
        unchanged = (mails.c.id == mail.id) & (mails.c.revision == known.mail.revision)
        row |= {"body": judgement.body} if judgement.body else {}
        written = connection.execute(update(mails).where(unchanged).values(row)).rowcount == 1
        search.add_words(connection, mail.id, text)
    if not written:
        raise Overtaken


def _insert_documents(connection: Connection, mail: Mail, wanted: dict[str, Part]) -> dict[str, Part]:
    """The unique key decides which are new. Sorting keeps two mails with the same files from deadlock."""
    shared = {name: getattr(mail, name) for name in ("mailbox_id", "org", "tag", "received_at")}
    own = ("mail_id", "name", "content_type", "size", "sha256", "locked")
    rows = [shared | {name: getattr(wanted[each], name) for name in own} | {"id": each} for each in sorted(wanted)]
    made = connection.scalars(insert_new(connection, documents, returning="id"), rows).all() if rows else []
    return {document_id: wanted[document_id] for document_id in made}


def _row(value: Mail | Part | Note) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}

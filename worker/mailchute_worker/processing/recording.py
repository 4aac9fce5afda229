"""Writes judged cases inside the caller's transaction, with one statement for each table.

Rows go in the order of their keys, which keeps two workers with the same mails or files from deadlock.
"""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Table, delete, select, update

from mailchute import search
from mailchute.notes import Action, Note
from mailchute.queries.conversions import add_converted_words
from mailchute.records import Mail, Part
from mailchute.stores.database import insert_new
from mailchute.tables.mail import copies, documents, history, mails, parts
from mailchute_worker.processing.case import Case
from mailchute_worker.processing.occasion import Cause, Occasion, Outcome
from mailchute_worker.processing.settling import settle


class Overtaken(Exception):
    """Someone else wrote one of these mails' records first. Judge them again in the light of that."""


def record(connection: Connection, cases: list[Case], occasion: Occasion) -> dict[str, Outcome]:
    """Gives each case's outcome by its mail's id."""
    wanted = {each: case for case in reversed(cases) for each in case.wanted_documents}
    # Nearly always every wanted document is new, and then each mail's row is written once.
    outcomes = expected = _settle_all(cases, wanted)
    _write_mails(connection, cases, expected)
    if (made := _insert_documents(connection, wanted, expected)) is not wanted:
        outcomes = _settle_all(cases, made)
        _correct_counts(connection, expected, outcomes)
    _write_parts(connection, [(case, outcomes[case.mail_id]) for case in cases if case.mail])
    _write_copies(connection, cases)
    for case in cases:  # a duplicate gets no conversion, yet its mail is to be found by the file's text
        add_converted_words(connection, case.mail_id, [each for each in case.wanted_documents if each not in made])
    changes = [note for case in cases for note in _change_of_verdict(case, occasion, outcomes[case.mail_id])]
    record_notes(connection, [note for case in cases for note in case.known.notes] + changes)
    if late := [case.mail_id for case in cases if case.known.was_never_announced(occasion.cause)]:
        connection.execute(delete(history).where(history.c.mail_id.in_(late), history.c.action == Action.REBUILT))
    return {case.mail_id: _with_voids(connection, case, outcomes[case.mail_id]) for case in cases}


def record_notes(connection: Connection, notes: list[Note]) -> None:
    _insert(connection, history, [_row(note) | {"key": note.key} for note in notes if note.action is not Action.PROVED])


def _settle_all(cases: list[Case], makers: dict[str, Case]) -> dict[str, Outcome]:
    return {
        case.mail_id: settle(case, {each for each in case.wanted_documents if makers.get(each) is case})
        for case in cases
    }


def _write_mails(connection: Connection, cases: list[Case], outcomes: dict[str, Outcome]) -> None:
    new = []
    for case in sorted(cases, key=lambda case: case.mail_id):
        if not (case.mail and (mail := outcomes[case.mail_id].mail)):
            continue
        row = {name: value for name, value in _row(mail).items() if name != "mailbox"}
        if case.known.mail is None:
            new.append(row | {"body": case.body, "words": search.words_of(_searchable(case, mail))})
            continue
        unchanged = (mails.c.id == mail.id) & (mails.c.revision == case.known.mail.revision)
        if not connection.execute(
            update(mails).where(unchanged), row | {"body": case.body} if case.body else row
        ).rowcount:
            raise Overtaken
        search.add_words(connection, mail.id, _searchable(case, mail))
    if _insert(connection, mails, new) < len(new):
        raise Overtaken


def _searchable(case: Case, mail: Mail) -> str:
    labels = mail.sender, mail.from_address, mail.message_id, case.known.copy.envelope.queue_id, *mail.contacts["from"]
    return " ".join([*labels, mail.subject, *(part.name for part in case.parts), case.body])


def _insert_documents(connection: Connection, wanted: dict[str, Case], outcomes: dict[str, Outcome]) -> dict[str, Case]:
    """Gives those that were new, which the unique key decides."""
    rows = [_document_row(each.mail, part) for each in outcomes.values() if each.mail for part in each.new_documents]
    if _insert(connection, documents, sorted(rows, key=lambda row: row["id"])) == len(rows):
        return wanted
    owners = connection.execute(select(documents.c.id, documents.c.mail_id).where(documents.c.id.in_(wanted)))
    return {each: wanted[each] for each, mail_id in owners if wanted[each].mail_id == mail_id}


def _document_row(mail: Mail, part: Part) -> dict[str, Any]:
    shared = {name: getattr(mail, name) for name in ("mailbox_id", "org", "tag", "received_at")}
    own = {name: getattr(part, name) for name in ("mail_id", "name", "content_type", "size", "sha256", "locked")}
    return {"id": part.document_id} | shared | own


def _correct_counts(connection: Connection, expected: dict[str, Outcome], outcomes: dict[str, Outcome]) -> None:
    for mail_id, outcome in outcomes.items():
        if outcome.mail and outcome.mail != expected[mail_id].mail:
            counted = {name: getattr(outcome.mail, name) for name in ("document_count", "reason", "detail")}
            connection.execute(update(mails).where(mails.c.id == mail_id).values(counted))


def _write_parts(connection: Connection, judged: list[tuple[Case, Outcome]]) -> None:
    if replaced := [case.mail_id for case, _ in judged if case.known.parts]:
        connection.execute(delete(parts).where(parts.c.mail_id.in_(replaced)))
    _insert(connection, parts, [_row(part) for _, outcome in judged for part in outcome.parts])


def _write_copies(connection: Connection, cases: list[Case]) -> None:
    rows = []
    for case in sorted(cases, key=lambda case: case.mail_id):
        copy, proof = case.known.copy, case.proof and case.proof.to_json()
        row = {name: getattr(copy.envelope, name) for name in ("received_at", "client_address", "queue_id", "vouched")}
        rows.append(row | {"key": copy.key, "mail_id": copy.mail_id, "proof": proof})
        if case.known.mail and proof and case.proof != case.known.proof:
            connection.execute(update(copies).where(copies.c.key == copy.key).values(proof=proof))
        if case.known.mail and copy.envelope.queue_id:
            search.add_words(connection, copy.mail_id, copy.envelope.queue_id)
    _insert(connection, copies, rows)


def _change_of_verdict(case: Case, occasion: Occasion, outcome: Outcome) -> list[Note]:
    if outcome.changed and case.known.is_rebuild(occasion.cause):
        made = [part.document_id for part in outcome.new_documents]
        return [Note(case.mail_id, Action.REBUILT, occasion.actor, {"document_ids": made})]
    if not (outcome.before and outcome.mail and outcome.changed) or occasion.cause is Cause.DECISION:
        return []
    data = {"from": outcome.before.status, "to": outcome.mail.status, "documents": len(outcome.new_documents)}
    return [Note(outcome.mail.id, Action.JUDGED_AGAIN, occasion.actor, data)]


def _with_voids(connection: Connection, case: Case, outcome: Outcome) -> Outcome:
    voided: list[str] = []
    for note in case.known.noted(Action.VOIDED):
        standing = (documents.c.id == note.data["document_id"]) & documents.c.voided_at.is_(None)
        void = update(documents).where(standing).values(voided_at=note.at)
        voided += connection.scalars(void.returning(documents.c.id))
    return replace(outcome, voided=voided) if voided else outcome


def _insert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> int:
    """How many of the rows were new."""
    return connection.execute(insert_new(connection, table), rows).rowcount if rows else 0


def _row(value: Mail | Part | Note) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__slots__}

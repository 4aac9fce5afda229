"""Takes erased mail out of the database, inside the caller's transaction.

A document that a remaining mail links to stays, and passes to the oldest such mail.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection, delete, or_, select, update

from mailchute import search
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.notes import Action, Note
from mailchute.queries.documents import documents_by_id
from mailchute.queries.mail import history_of
from mailchute.records import Part, document_key
from mailchute.stores import Stores
from mailchute.stores.database import take_lock
from mailchute.stores.jobs import DOCUMENT_CREATED
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents, history, mails, parts
from mailchute.tables.tasks import tasks
from mailchute.vocabulary import Verdict
from mailchute_worker.operations.inventory import batches
from mailchute_worker.processing.part_verdicts import document_id as id_of_document
from mailchute_worker.processing.recording import record_notes


def remove_records(connection: Connection, stores: Stores, erasures: Sequence[Note]) -> list[str]:
    """Gives the keys of the documents that went. A mail that came again after its erasure stays."""
    take_lock(connection, "erase")
    erased_at = {note.mail_id: note.at for note in erasures}
    found = connection.execute(
        select(mails.c.id, mails.c.received_at).where(mails.c.id.in_(erased_at)).with_for_update()
    )
    going = [mail_id for mail_id, received_at in found if received_at <= erased_at[mail_id]]
    # The lock waits for a worker that is linking a part to one of them, so the link is seen.
    own = select(documents).where(documents.c.mail_id.in_(going)).order_by(documents.c.id).with_for_update()
    gone = [row for row in connection.execute(own).all() if not _pass_on(connection, row.id, going)]
    unrecorded = _from_an_earlier_database(connection, going)
    connection.execute(delete(parts).where(parts.c.mail_id.in_(going)))
    connection.execute(delete(documents).where(documents.c.mail_id.in_(going)))
    _keep_voids(connection, stores, going)
    _clear_tasks(connection, stores, going)
    connection.execute(delete(mails).where(mails.c.id.in_(going)))
    _clear_history(connection, erasures)
    return [document_key(row.org, row.mailbox_id, row.id) for row in gone] + unrecorded


def _from_an_earlier_database(connection: Connection, going: Collection[str]) -> list[str]:
    """A mail that a rebuild held back may have objects with no record. `reconcile` would never delete those."""
    keys: dict[str, str] = {}
    unlinked = select(parts, mails.c.mailbox_id, mails.c.tag, mails.c.received_at).join(mails)
    unlinked = unlinked.where(mails.c.id.in_(going), mails.c.mailbox_id.is_not(None), parts.c.document_id.is_(None))
    for *part, mailbox_id, tag, received_at in connection.execute(unlinked).all():
        if received_at < (mailbox := mailbox_by_id(connection, mailbox_id)).installed_at:
            ids = (id_of_document(mailbox, tag, Part(*part), keep_repeats=repeats) for repeats in (False, True))
            keys |= {each: document_key(mailbox.org, mailbox.id, each) for each in ids}
    recorded = {each for batch in batches(keys) for each in documents_by_id(connection, batch)}
    return [key for each, key in keys.items() if each not in recorded]


def _pass_on(connection: Connection, document_id: str, going: Collection[str]) -> bool:
    links = select(parts, mails.c.received_at).join(mails).where(parts.c.document_id == document_id)
    oldest = links.where(mails.c.id.not_in(going)).order_by(mails.c.received_at, mails.c.id, parts.c.position)
    if (heir := connection.execute(oldest.limit(1)).first()) is None:
        return False
    own = {"mail_id": heir.mail_id, "name": heir.name, "received_at": heir.received_at}
    connection.execute(update(documents).where(documents.c.id == document_id).values(own))
    its_part = (parts.c.mail_id == heir.mail_id) & (parts.c.position == heir.position)
    connection.execute(update(parts).where(its_part).values(verdict=Verdict.DOCUMENT, reason=None, detail=None))
    counts = {"document_count": mails.c.document_count + 1, "revision": mails.c.revision + 1}
    connection.execute(update(mails).where(mails.c.id == heir.mail_id).values(counts))
    if words := connection.scalar(select(conversions.c.words).where(conversions.c.document_id == document_id)):
        search.add_words(connection, heir.mail_id, words)
    return True


def _keep_voids(connection: Connection, stores: Stores, going: Collection[str]) -> None:
    """A void is noted beside a mail. Were it lost with that mail, a rebuild would bring the document back."""
    with_voids = select(history.c.mail_id).where(history.c.mail_id.in_(going), history.c.action == Action.VOIDED)
    notes = [note for mail_id in set(connection.scalars(with_voids)) for note in history_of(connection, mail_id)]
    for count, note in enumerate((note for note in notes if note.action is Action.VOIDED), 1):
        for document in documents_by_id(connection, [note.data["document_id"]]).values():
            # After the heir's arrival, since an earlier erasure of the heir would hide what came before it.
            at = max(note.at, document.received_at + timedelta(microseconds=count))
            stores.raw.add_note(moved := replace(note, mail_id=document.mail_id, at=at))
            record_notes(connection, [moved])


def _clear_tasks(connection: Connection, stores: Stores, going: Collection[str]) -> None:
    """Work on a document that stays goes on, with its new mail's text in place of the erased one's."""
    payload = tasks.c.payload
    mail_id = payload["mail_id"].as_string(), payload[("data", "mail_id")].as_string()
    theirs = select(tasks.c.id, payload).where(or_(*(each.in_(going) for each in mail_id)))
    for task_id, old in connection.execute(theirs).all():
        is_job = old.get("type") == DOCUMENT_CREATED and "data" in old
        document_id = old["data"]["id"] if is_job else old.get("document_id", "")
        if (document := documents_by_id(connection, [document_id]).get(document_id)) is None:
            connection.execute(delete(tasks).where(tasks.c.id == task_id))
            continue
        new = {"data": document.as_json(stores.settings.document_bucket)} if is_job else {"mail_id": document.mail_id}
        connection.execute(update(tasks).where(tasks.c.id == task_id).values(payload=old | new))


def _clear_history(connection: Connection, erasures: Sequence[Note]) -> None:
    covered = or_(*((history.c.mail_id == note.mail_id) & (history.c.at <= note.at) for note in erasures))
    connection.execute(delete(history).where(covered, history.c.action != Action.ERASED))
    record_notes(connection, list(erasures))

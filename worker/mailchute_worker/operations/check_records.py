"""Finds records that are incomplete, or behind what was noted or imported since."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import delete, exists, func, or_, select

from mailchute.addresses import parse_recipient
from mailchute.mailboxes.directory import mailbox_for
from mailchute.queries.mail import get_mail, raw_copy
from mailchute.stores import Stores
from mailchute.stores.objects import Listed
from mailchute.tables.mail import documents, mails, parts
from mailchute.vocabulary import Reason
from mailchute_worker.operations.findings import Finding, Problem
from mailchute_worker.operations.inventory import Inventory, rows_by
from mailchute_worker.operations.replay import replay_mail
from mailchute_worker.operations.unfinished import unapplied_decisions
from mailchute_worker.processing import Cause, Occasion, Processor


def check_records(processor: Processor, actor: str) -> Iterator[Finding]:
    for mail_id in unapplied_decisions(processor.stores):
        mend = partial(_apply_notes, processor, mail_id, actor)
        yield Finding(Problem.UNAPPLIED_DECISION, mail_id, "A person's decision is noted, but not on record.", mend)
    with Inventory(_held_for_known_mailboxes(processor.stores)) as held:
        for item in held.by("stored_at"):
            replay = partial(replay_mail, processor, item.key, actor)
            yield Finding(
                Problem.MAILBOX_NOW_KNOWN, item.key, "It is held as unknown_mailbox, but has one now.", replay
            )
    counted = [
        select(func.count()).where(table.c.mail_id == mails.c.id).scalar_subquery() for table in (parts, documents)
    ]
    uneven = select(mails.c.id).where(or_(mails.c.part_count != counted[0], mails.c.document_count != counted[1]))
    for row in rows_by(processor.stores.database, uneven, mails.c.id):
        mend = partial(_record_anew, processor, row.id, actor)
        yield Finding(Problem.INCOMPLETE_RECORD, row.id, "Some of its parts or documents have no record.", mend)


def _held_for_known_mailboxes(stores: Stores) -> Iterator[Listed]:
    """By mail id and time of arrival."""
    held = select(*mails.c["id", "recipient", "received_at"]).where(mails.c.reason == Reason.UNKNOWN_MAILBOX)
    for row in rows_by(stores.database, held, mails.c.id):
        with stores.database.read() as connection:
            mailbox = mailbox_for(connection, parse_recipient(row.recipient), stores.settings)
        if mailbox:
            yield Listed(row.id, 0, row.received_at)


def _apply_notes(processor: Processor, mail_id: str, actor: str) -> None:
    with processor.stores.database.read() as connection:
        mail = get_mail(connection, mail_id)
    processor.process(raw_copy(processor.stores.raw, mail), Occasion(Cause.DECISION, actor))


def _record_anew(processor: Processor, mail_id: str, actor: str) -> None:
    """A replay takes a part's link to a document on trust, so a link that leads nowhere must go first."""
    dangling = parts.c.document_id.is_not(None) & ~exists().where(documents.c.id == parts.c.document_id)
    with processor.stores.database.write() as connection:
        connection.execute(delete(parts).where(parts.c.mail_id == mail_id, dangling))
    replay_mail(processor, mail_id, actor)

"""Compares the raw store with the records."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import chain

from sqlalchemy import delete, exists, func, or_, select

from mailchute.errors import NotFound
from mailchute.queries.listing import Filter
from mailchute.queries.mail import get_mail, raw_copy
from mailchute.stores import Stores
from mailchute.stores.objects import Listed
from mailchute.tables.mail import documents, mails, parts
from mailchute_worker.operations.accounting import (
    beyond_the_queue,
    keys_of_waiting_tasks,
    still_unaccounted,
    strike_recorded,
)
from mailchute_worker.operations.erasing import carry_out, covers, last_erasure
from mailchute_worker.operations.findings import Finding, Problem, Tally
from mailchute_worker.operations.inventory import Inventory, batches, rows_by
from mailchute_worker.operations.replay import replay_mail
from mailchute_worker.operations.selection import Selection
from mailchute_worker.operations.stored import mail_of
from mailchute_worker.operations.unfinished import unapplied_decisions, unfinished_erasures
from mailchute_worker.processing import Cause, Occasion, Processor

_IN_HAND_SECONDS = 1  # how long a handler or a worker is given to finish what it holds


def check_erasures(stores: Stores) -> Iterator[Finding]:
    for note, keys in unfinished_erasures(stores):
        detail = f"{note.actor} erased this mail, but {keys[0] if keys else 'its record or a note'} is still there."
        yield Finding(Problem.UNFINISHED_ERASURE, note.mail_id, detail, partial(carry_out, stores, [note], keys))


def check_copies(processor: Processor, actor: str, tally: Tally) -> Iterator[Finding]:
    stores = processor.stores
    with Inventory(stores.raw.copies()) as stored:
        tally.copies = len(stored)
        yield from _missing(stores, strike_recorded(stores, stored))
        unrecorded = len(stored)
        yield from _missing(stores, (key for key in keys_of_waiting_tasks(stores) if stored.strike(key) is None))
        with Inventory(beyond_the_queue(stores, stored)) as suspects:
            tally.waiting = unrecorded - len(suspects)
            for item in _lost(stores, suspects):
                mend = partial(_record, processor, item.key, actor)
                yield Finding(Problem.UNRECORDED_COPY, item.key, "It has no record, and no job waits for it.", mend)


def check_records(processor: Processor, actor: str) -> Iterator[Finding]:
    for mail_id in unapplied_decisions(processor.stores):
        mend = partial(_apply_notes, processor, mail_id, actor)
        yield Finding(Problem.UNAPPLIED_DECISION, mail_id, "A person's decision is noted, but not on record.", mend)
    counted = [
        select(func.count()).where(table.c.mail_id == mails.c.id).scalar_subquery() for table in (parts, documents)
    ]
    uneven = select(mails.c.id).where(or_(mails.c.part_count != counted[0], mails.c.document_count != counted[1]))
    for row in rows_by(processor.stores.database, uneven, mails.c.id):
        mend = partial(_record_anew, processor, row.id, actor)
        yield Finding(Problem.INCOMPLETE_RECORD, row.id, "Some of its parts or documents have no record.", mend)


def wait_for_work_in_hand(suspects: Inventory) -> None:
    if len(suspects):
        time.sleep(_IN_HAND_SECONDS)


def _missing(stores: Stores, keys: Iterator[str]) -> Iterator[Finding]:
    """A key may only be newer than the listing, so each is looked up."""
    for key in keys:
        if not any(stores.raw.objects.list(key)) and not _was_erased(stores, key):
            yield Finding(Problem.MISSING_COPY, key, "The raw store no longer has it. Restore it from a backup.")


def _lost(stores: Stores, suspects: Inventory) -> Iterator[Listed]:
    """In the order of arrival, so that a repair gives what a replay would."""
    wait_for_work_in_hand(suspects)
    lost = chain.from_iterable(still_unaccounted(stores, batch) for batch in batches(suspects.by("key")))
    with Inventory(Selection(stores, Filter()).chosen(lost)) as timed:
        yield from (item for item in timed.by("stored_at") if not _was_erased(stores, item.key))


def _was_erased(stores: Stores, key: str) -> bool:
    erasure = last_erasure(stores.raw, mail_of(key))
    return erasure is not None and covers(stores.raw, erasure, key)


def _record(processor: Processor, key: str, actor: str) -> None:
    if (copy := processor.stores.raw.get(key)) is None:
        raise NotFound("The raw store no longer has it.")
    processor.process(copy, Occasion(Cause.REPLAY, actor))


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

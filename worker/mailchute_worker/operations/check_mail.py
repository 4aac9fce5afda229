"""Compares the raw store with the records."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from mailchute.errors import NotFound
from mailchute.queries.listing import Filter
from mailchute.stores import Stores
from mailchute.stores.objects import Listed
from mailchute.stores.raw import Damaged
from mailchute_worker.operations.accounting import (
    beyond_the_queue,
    keys_of_waiting_tasks,
    still_unaccounted,
    strike_recorded,
)
from mailchute_worker.operations.erasing import carry_out, covers, last_erasure
from mailchute_worker.operations.findings import Finding, Problem, Tally
from mailchute_worker.operations.inventory import Inventory, batches
from mailchute_worker.operations.selection import Selection
from mailchute_worker.operations.stored import mail_of
from mailchute_worker.operations.unfinished import unfinished_erasures
from mailchute_worker.processing import Cause, Occasion, Processor

_IN_HAND_SECONDS = 1  # how long a handler or a worker is given to finish what it holds


def check_erasures(stores: Stores, *, may_delete: bool) -> Iterator[Finding]:
    for note, keys in unfinished_erasures(stores):
        detail = f"{note.actor} erased this mail, but {keys[0] if keys else 'its record or a note'} is still there."
        mend = partial(carry_out, stores, [note], keys) if may_delete else None
        yield Finding(Problem.UNFINISHED_ERASURE, note.mail_id, detail, mend)


def check_copies(processor: Processor, actor: str, tally: Tally, damaged: Inventory, repair: bool) -> Iterator[Finding]:
    """RabbitMQ's count proves nothing about any one copy, so a repair processes those that it would excuse."""
    stores = processor.stores
    with Inventory(stores.raw.copies()) as stored:
        tally.copies = len(stored)
        yield from _missing(stores, strike_recorded(stores, stored))
        unrecorded = len(stored)
        yield from _missing(stores, (key for key in keys_of_waiting_tasks(stores) if stored.strike(key) is None))
        tally.waiting = unrecorded - len(stored)
        for item in damaged.by("key"):
            stored.strike(item.key)
        with Inventory(() if tally.outage else beyond_the_queue(stores, stored)) as suspects:
            for item in suspects.by("key"):
                stored.strike(item.key)
            for item in _lost(stores, suspects):
                mend = partial(_record, processor, item.key, Occasion(Cause.REPLAY, actor))
                yield Finding(Problem.UNRECORDED_COPY, item.key, "It has no record, and no job waits for it.", mend)
        tally.unproved = 0 if repair else len(stored)
        for item in _lost(stores, stored) if repair else ():
            # Only a replay reads the notes, and a mail that has some is no new arrival.
            cause = Cause.REPLAY if any(stores.raw.objects.list(f"notes/{mail_of(item.key)}/")) else Cause.ARRIVAL
            mend = partial(_record, processor, item.key, Occasion(cause, actor))
            yield Finding(Problem.UNPROVED_COPY, item.key, "It has no record. Its job may be in RabbitMQ.", mend)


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
    with suppress(Damaged):  # reported already, and it stops a repair of this mail
        erasure = last_erasure(stores.raw, mail_of(key))
        return erasure is not None and covers(stores.raw, erasure, key)
    return False


def _record(processor: Processor, key: str, occasion: Occasion) -> None:
    if (copy := processor.stores.raw.get(key)) is None:
        raise NotFound("The raw store no longer has it.")
    processor.process(copy, occasion)

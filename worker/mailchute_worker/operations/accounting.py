"""Accounts for stored copies. Each has a record, or a job that waits, or else it has been lost from sight."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sqlalchemy import select

from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.objects import Listed
from mailchute.tables.mail import copies, mails
from mailchute.tables.tasks import tasks
from mailchute_worker.mail_jobs import VERIFY
from mailchute_worker.operations.inventory import Inventory, rows_by

_KINDS = Queue.MAIL, VERIFY
_RECORDED = select(copies.c.key).join(mails)


def strike_recorded(stores: Stores, stored: Inventory, after: str = "") -> Iterator[str]:
    """Yields the recorded keys that were not listed."""
    rows = rows_by(stores.database, _RECORDED, copies.c.key, after)
    return (row.key for row in rows if stored.strike(row.key) is None)


def keys_of_waiting_tasks(stores: Stores) -> Iterator[str]:
    rows = rows_by(stores.database, select(tasks.c.id).where(tasks.c.kind.in_(_KINDS)), tasks.c.id)
    return (row.id.partition(":")[2] for row in rows)


def beyond_the_queue(stores: Stores, unrecorded: Inventory) -> Iterator[Listed]:
    """Oldest first. RabbitMQ tells only how many jobs wait, and since it keeps their order they are the newest."""
    queued = stores.broker.waiting(Queue.MAIL) if stores.broker else 0
    return islice(unrecorded.by("stored_at"), max(0, len(unrecorded) - queued))


def still_unaccounted(stores: Stores, suspects: Sequence[Listed]) -> list[Listed]:
    """Tasks are read first, since a task ends only after its record is made."""
    keys = [item.key for item in suspects]
    theirs = select(tasks.c.id).where(tasks.c.id.in_([f"{kind}:{key}" for kind in _KINDS for key in keys]))
    with stores.database.read() as connection:
        accounted = {task_id.partition(":")[2] for task_id in connection.scalars(theirs)}
        accounted |= set(connection.scalars(_RECORDED.where(copies.c.key.in_(keys))))
    return [item for item in suspects if item.key not in accounted]

"""Gives a job to each stored copy that has lost its own, so that even a wiped RabbitMQ loses nothing.

One task recurs for all workers. It lists the raw store from a watermark, which moves only past copies that have a
record or a row in the tasks table. Mail from before the database was made is left to `replay`, which starts no
old runs.
"""

from datetime import datetime, timedelta
from functools import partial
from itertools import islice, takewhile

from sqlalchemy import select, update

from mailchute import clock
from mailchute.errors import BadInput
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue, mail_job
from mailchute.stores.raw import RawStore
from mailchute.tables.operations import SWEEP, watermarks
from mailchute.tasks import Task
from mailchute_worker.operations.accounting import (
    beyond_the_queue,
    keys_of_waiting_tasks,
    still_unaccounted,
    strike_recorded,
)
from mailchute_worker.operations.erasing import LOOK_AGAIN, last_erasure, look_again
from mailchute_worker.operations.inventory import Inventory, batches
from mailchute_worker.operations.lost_conversions import can_tell, lost_conversions, queue_jobs
from mailchute_worker.operations.stored import mail_of, overlapped
from mailchute_worker.processing import Processor
from mailchute_worker.running.work import Later, Work, one_by_one

_OVERLAP = timedelta(hours=1)  # for slow uploads, and for clocks that differ
_LEAST_REST_SECONDS = 1  # lets `worker --drain` find the worker idle


def sweep_work(processor: Processor) -> list[Work]:
    def sweep_and_rest(_tasks: list[Task]) -> None:
        sweep(processor.stores)
        raise Later(max(processor.stores.settings.sweep_seconds, _LEAST_REST_SECONDS))

    return [Work(SWEEP, sweep_and_rest), Work(LOOK_AGAIN, one_by_one(partial(look_again, processor)))]


def sweep(stores: Stores) -> None:
    """What is younger than one period may still be on its way."""
    until = clock.now() - timedelta(seconds=stores.settings.sweep_seconds)
    with stores.database.read() as connection:
        marks = {row.name: row for row in connection.execute(select(watermarks))}
    _advance(stores, "copies", _sweep_copies(stores, marks["copies"].began, marks["copies"].reached - _OVERLAP, until))
    if can_tell(stores):
        for batch in batches(lost_conversions(stores, marks["conversions"].reached - _OVERLAP, until)):
            queue_jobs(stores, batch)
        _advance(stores, "conversions", until)


def _sweep_copies(stores: Stores, began: datetime, since: datetime, until: datetime) -> datetime:
    """Gives the time that it reached, which a backlog holds back."""
    start = f"raw/{since.date()}"
    with Inventory(item for item in stores.raw.copies(after=start) if item.stored_at >= since) as stored:
        for _ in strike_recorded(stores, stored, start):
            pass
        for key in keys_of_waiting_tasks(stores):
            stored.strike(key)
        settled = 0
        for batch in batches(takewhile(lambda item: item.stored_at <= until, beyond_the_queue(stores, stored))):
            lost = [item.key for item in still_unaccounted(stores, batch)]
            _give_jobs(stores, [key for key in overlapped(partial(_if_owed_a_job, stores.raw, began), lost) if key])
            settled += len(batch)
        return min([until, *(item.stored_at for item in islice(stored.by("stored_at"), settled, settled + 1))])


def _if_owed_a_job(raw: RawStore, began: datetime, key: str) -> str | None:
    """The envelope decides, since the files of a restored backup all look new."""
    try:
        copy, erasure = raw.get(key), last_erasure(raw, mail_of(key))
    except BadInput as error:
        log.error("a stored copy or its note is damaged", error=str(error))
        return None
    if copy is None or copy.envelope.received_at < began:
        return None
    return None if erasure and erasure.at >= copy.envelope.received_at else key


def _give_jobs(stores: Stores, keys: list[str]) -> None:
    if keys:
        queue_jobs(stores, [Task(Queue.MAIL, key, mail_job(key).body) for key in keys])
        log.warning("found stored mail that had no job", count=len(keys))


def _advance(stores: Stores, name: str, reached: datetime) -> None:
    behind = (watermarks.c.name == name) & (watermarks.c.reached < reached)
    with stores.database.write() as connection:
        connection.execute(update(watermarks).where(behind).values(reached=reached))

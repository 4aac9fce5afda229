"""How things stand: the mail that needs a person, and the work that waits.

An organization sees only the tasks that name its mailboxes or mail, and no queue: a new mail's job belongs to nobody
until a worker has read it.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, true

from mailchute import clock
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.tables.mail import mailboxes, mails
from mailchute.tables.tasks import tasks
from mailchute.vocabulary import Reason, Status


@dataclass(frozen=True, slots=True)
class Attention:
    held: int
    failed: int
    empty: int  # processed, and gave no document

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Backlog:
    """One queue, or one kind of task."""

    kind: str
    waiting: int = 0  # due, or to be tried again
    running: int = 0
    scheduled: int = 0  # planned for later, with nothing wrong
    oldest: datetime | None = None  # since when the oldest has waited; RabbitMQ does not tell
    last_error: str | None = None

    @property
    def oldest_seconds(self) -> int | None:
        return max(0, int((clock.now() - self.oldest).total_seconds())) if self.oldest else None

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "oldest": self.oldest and clock.stamp(self.oldest),
            "oldest_seconds": self.oldest_seconds,
        }


def attention(connection: Connection, org: str | None = None) -> Attention:
    is_empty = (mails.c.status == Status.PROCESSED) & (mails.c.reason == Reason.NO_DOCUMENTS)
    kinds = mails.c.status == Status.HELD, mails.c.status == Status.FAILED, is_empty
    query = select(*(func.count().filter(kind) for kind in kinds)).where(mails.c.reason.is_not(None))
    counts: Sequence[int] = connection.execute(query if org is None else query.where(mails.c.org == org)).one()
    return Attention(*counts)


def task_backlog(connection: Connection, org: str | None = None) -> list[Backlog]:
    """One entry for each kind that has tasks."""
    is_due, went_wrong = tasks.c.due_at <= clock.now(), tasks.c.last_error.is_not(None)
    is_running = tasks.c.holder.is_not(None) & ~is_due
    is_waiting = ~is_running & (is_due | went_wrong)
    counts = (func.count().filter(each) for each in (is_waiting, is_running, ~is_running & ~is_waiting))
    # A task that was planned for later has waited only since it came due.
    was_tried = went_wrong | (tasks.c.attempts > 0)
    since = func.min(tasks.c.created_at).filter(is_waiting & was_tried), func.min(tasks.c.due_at).filter(is_waiting)
    query = select(tasks.c.kind, *counts, *since).where(_of_org(org)).group_by(tasks.c.kind).order_by(tasks.c.kind)
    rows: Sequence[Any] = connection.execute(query).all()
    return [
        Backlog(kind, waiting, running, scheduled, _earliest(times), _last_error(connection, kind, org))
        for kind, waiting, running, scheduled, *times in rows
    ]


def standing(stores: Stores) -> tuple[Attention, list[Backlog]]:
    """All that the database knows, for every organization."""
    with stores.database.read() as connection:
        return attention(connection), task_backlog(connection)


def queue_backlog(stores: Stores) -> list[Backlog]:
    """What waits in RabbitMQ. Without it, jobs are tasks."""
    return [Backlog(queue.value, stores.broker.waiting(queue)) for queue in Queue] if stores.broker else []


def combined(of_tasks: list[Backlog], of_queues: list[Backlog]) -> list[Backlog]:
    """A job that is tried again moves from its queue to the tasks table, and still counts as that queue's."""
    by_kind = {queue.kind: queue for queue in of_queues}
    for each in of_tasks:
        by_kind[each.kind] = replace(each, waiting=each.waiting + by_kind.get(each.kind, Backlog("")).waiting)
    return list(by_kind.values())


def backlog(stores: Stores, org: str | None = None) -> list[Backlog]:
    with stores.database.read() as connection:
        of_tasks = task_backlog(connection, org)
    return combined(of_tasks, queue_backlog(stores) if org is None else [])


def oldest_waiting(entries: list[Backlog]) -> Backlog | None:
    return max((each for each in entries if each.oldest), key=lambda each: each.oldest_seconds or 0, default=None)


def _earliest(times: list[datetime | None]) -> datetime | None:
    return min(filter(None, times), default=None)


def _last_error(connection: Connection, kind: str, org: str | None) -> str | None:
    query = select(tasks.c.last_error).where(tasks.c.kind == kind, tasks.c.last_error.is_not(None), _of_org(org))
    error: str | None = connection.scalar(query.order_by(tasks.c.due_at.desc()).limit(1))
    return error


def _of_org(org: str | None) -> ColumnElement[bool]:
    if org is None:
        return true()
    ids, names = (select(column).where(mailboxes.c.org == org) for column in (mailboxes.c.id, mailboxes.c.name))
    after_kind = func.length(tasks.c.kind) + 2  # an id is "KIND:NAME", and a mailbox's lane "KIND MAILBOX_ID"
    return or_(
        *(func.substr(column, after_kind).in_(ids) for column in (tasks.c.id, tasks.c.lane)),
        tasks.c.payload["mailbox"].as_string().in_(names),
        exists().where(mails.c.id == tasks.c.payload["mail_id"].as_string(), mails.c.org == org),
    )

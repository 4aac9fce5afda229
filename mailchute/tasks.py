"""The one mechanism for later work: leased rows, whose attempts are counted before the work starts.

A task is done at least once, so whatever it does must be safe to repeat. Of the tasks that share a lane, only one
is held at a time, across all workers.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, delete, exists, or_, select, update
from sqlalchemy.exc import IntegrityError

from mailchute import clock
from mailchute.stores.database import Database, insert_new
from mailchute.tables.tasks import tasks
from mailchute.text import one_line


@dataclass(frozen=True, slots=True)
class Task:
    kind: str
    name: str  # unique within the kind
    payload: dict[str, Any] = field(default_factory=dict)
    lane: str | None = None
    attempts: int = 0  # counting the one under way

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"


def add_tasks(connection: Connection, new: Sequence[Task], delay: float = 0, error: str | None = None) -> None:
    """A task that is there already, even one under way, stays as it is."""
    now = clock.now()
    shared = {"created_at": now, "due_at": now + timedelta(seconds=delay), "last_error": _short(error)}
    rows = [
        {"id": task.id, "kind": task.kind, "payload": task.payload, "lane": task.lane, "attempts": task.attempts}
        | shared
        for task in new
    ]
    if rows:
        connection.execute(insert_new(connection, tasks), rows)


class Leases:
    """The tasks that one holder has taken. A lease that is not renewed runs out, and the task is due again."""

    def __init__(self, database: Database, holder: str, seconds: float) -> None:
        self._database, self._holder, self.seconds = database, holder, seconds

    def due_kinds(self, kinds: Sequence[str]) -> list[str]:
        with self._database.read() as connection:
            are_due = connection.execute(_which_are_due(tuple(kinds)), {"now": clock.now()}).one()
        return [kind for kind, is_due in zip(kinds, are_due, strict=True) if is_due]

    def claim(self, kind: str, limit: int, last_attempt: int | None = None, tried: bool | None = None) -> list[Task]:
        """Tasks that have a lane must be claimed one at a time.

        None is taken for an attempt past `last_attempt`. `tried` asks for only those that ran before, or only others.
        """
        lease = {"now": clock.now(), "holder": self._holder, "due_at": _after(self.seconds)}
        try:
            with self._database.write() as connection:
                rows = connection.execute(_take(kind, limit, last_attempt, tried), lease).all()
        except IntegrityError:  # another worker took a task of the same lane just now
            return []
        rows = sorted(rows, key=lambda row: row.created_at)
        return [Task(kind, row.id.removeprefix(f"{kind}:"), row.payload, row.lane, row.attempts) for row in rows]

    def renew(self, task_ids: Collection[str]) -> None:
        self._change(task_ids, due_at=_after(self.seconds))

    def postpone(self, held: Sequence[Task], seconds: float, error: str | None, *, counts: bool) -> None:
        task_ids, attempts = [task.id for task in held], tasks.c.attempts - (0 if counts else 1)
        self._change(task_ids, holder=None, due_at=_after(seconds), attempts=attempts, last_error=_short(error))

    def finish(self, done: Sequence[Task]) -> None:
        with self._database.write() as connection:
            connection.execute(delete(tasks).where(self._still_held([task.id for task in done])))

    def _change(self, task_ids: Collection[str], **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(update(tasks).where(self._still_held(task_ids)).values(**values))

    def _still_held(self, task_ids: Collection[str]) -> ColumnElement[bool]:
        return tasks.c.id.in_(task_ids) & (tasks.c.holder == self._holder)


_other = tasks.alias("other")
_lane_is_free = ~exists().where(_other.c.lane == tasks.c.lane, _other.c.holder.is_not(None))
_was_tried = (tasks.c.attempts > 0) | tasks.c.last_error.is_not(None)
_may_start = or_(tasks.c.lane.is_(None), tasks.c.holder.is_not(None), _lane_is_free)


def _claimable(kind: str) -> ColumnElement[bool]:
    return (tasks.c.kind == kind) & (tasks.c.due_at <= bindparam("now")) & _may_start


@cache
def _which_are_due(kinds: tuple[str, ...]) -> Executable:
    return select(*(exists().where(_claimable(kind)) for kind in kinds))


@cache
def _take(kind: str, limit: int, last_attempt: int | None, tried: bool | None) -> Executable:
    due = select(tasks.c.id).where(_claimable(kind)).order_by(tasks.c.due_at).limit(limit)
    if last_attempt is not None:
        due = due.where(tasks.c.attempts < last_attempt)
    if tried is not None:
        due = due.where(_was_tried if tried else ~_was_tried)
    # Materialized, since PostgreSQL may otherwise run it more than once and so pass the limit.
    chosen = due.with_for_update(skip_locked=True).cte("chosen").prefix_with("MATERIALIZED")
    take = update(tasks).where(tasks.c.id.in_(select(chosen.c.id)))
    return take.values(attempts=tasks.c.attempts + 1).returning(tasks)


def _short(error: str | None) -> str | None:
    return error and one_line(error)[:500]


def _after(seconds: float) -> datetime:
    return clock.now() + timedelta(seconds=seconds)

"""Finds runs.

The life of a run: while `queued` it takes in further mail. Once `running`, its mail is fixed. After a failed attempt
it is `retrying`. It ends `succeeded`, `failed`, or `skipped` where its mail was erased or its items were taken.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Select, select

from mailchute import clock
from mailchute.errors import NotFound
from mailchute.queries.listing import Filter, Position, conditions, full_id, newest_first
from mailchute.tables.handoff import run_mails, runs
from mailchute.tables.mail import mailboxes, mails

_RUNS = select(runs, mailboxes.c.name.label("mailbox")).join_from(runs, mailboxes)


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    mailbox_id: str
    org: str
    mailbox: str
    output: str
    trigger: str  # mail or manual
    owner: str
    status: str  # a RunStatus
    attempts: int
    received_at: datetime  # when it was asked for
    as_of: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None  # of the last attempt
    mail_ids: list[str]  # newest first

    def as_json(self) -> dict[str, Any]:
        shown = ("id", "mailbox", "owner", "trigger", "output", "status", "attempts", "error", "mail_ids")
        times = {"created_at": self.received_at, "started_at": self.started_at, "finished_at": self.finished_at}
        return {name: getattr(self, name) for name in shown} | {
            name: moment and clock.stamp(moment) for name, moment in times.items()
        }


def list_runs(
    connection: Connection, wanted: Filter, limit: int, before: Position | None = None, *, status: str | None = None
) -> list[Run]:
    """Newest first. Of the filter, `org`, `mailbox`, `since` and `until` count."""
    wanted = Filter(org=wanted.org, mailbox=wanted.mailbox, since=wanted.since, until=wanted.until)
    query = _RUNS.where(*conditions(connection, runs, wanted), *([runs.c.status == status] if status else []))
    return _runs(connection, newest_first(query, runs, limit, before))


def get_run(connection: Connection, short_id: str, org: str | None = None) -> Run:
    if (run := find_run(connection, full_id(connection, runs.c.id, short_id, org, "run"))) is None:
        raise NotFound(f"There is no run {short_id!r}.")
    return run


def find_run(connection: Connection, run_id: str) -> Run | None:
    return next(iter(_runs(connection, _RUNS.where(runs.c.id == run_id))), None)


def _runs(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Run]:
    found = {row.id: Run(**row._asdict(), mail_ids=[]) for row in connection.execute(query)}
    held = select(run_mails).join(mails).where(run_mails.c.run_id.in_(found))
    for row in connection.execute(held.order_by(mails.c.received_at.desc(), mails.c.id.desc())):
        found[row.run_id].mail_ids.append(row.mail_id)
    return list(found.values())

"""Keeps each mailbox's runs in line: only the first has a task, and new mail joins the one that waits behind it.

Every function runs in the caller's transaction, and takes the mailbox's lock.
"""

import secrets
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, delete, exists, insert, select, update

from mailchute import clock
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.inbox import newest_mail
from mailchute.queries.runs import Run, RunStatus, get_run
from mailchute.stores.database import insert_new, take_lock
from mailchute.tables.handoff import run_mails, runs
from mailchute.tasks import Task, add_tasks
from mailchute.vocabulary import Output

RUN = "run"
BY_MAIL, BY_HAND = "mail", "manual"
# After this many attempts (ten minutes by default) a run lets the next one by, so that one bad mail stops no other.
ATTEMPTS_IN_LINE = 8


def lock_runs(connection: Connection, mailbox_id: str) -> None:
    take_lock(connection, f"runs {mailbox_id}")


def queue_run(
    connection: Connection, mailbox: Mailbox, trigger: str, mail_ids: Collection[str], as_of: datetime | None = None
) -> str:
    """Gives the id of the run that this mail will be in: a queued one, whoever started it, or else a new one."""
    lock_runs(connection, mailbox.id)
    sort = {"mailbox_id": mailbox.id, "status": RunStatus.QUEUED, "output": mailbox.output}
    run_id: str | None = connection.scalar(select(runs.c.id).filter_by(**sort, as_of=as_of))
    if run_id is None:
        run_id = secrets.token_hex(16)
        own = {"id": run_id, "org": mailbox.org, "owner": mailbox.owner, "attempts": 0, "received_at": clock.now()}
        connection.execute(insert(runs).values(**sort, **own, trigger=trigger, as_of=as_of))
    _hold(connection, run_id, mail_ids)
    _call_next(connection, mailbox.id)
    return run_id


def take_snapshot(connection: Connection, mailbox: Mailbox, run_id: str) -> Run:
    """Fixes a queued run's mail: the oldest that it is owed to, with the newest other mail in the room that is left."""
    lock_runs(connection, mailbox.id)
    if (run := get_run(connection, run_id)).status != RunStatus.QUEUED:
        return run
    started = {"started_at": clock.now(), "owner": mailbox.owner, "output": mailbox.output}
    change_run(connection, run, status=RunStatus.RUNNING, **started)
    owed, overflow = run.mail_ids[-mailbox.max_emails :], run.mail_ids[: -mailbox.max_emails]
    if overflow:
        connection.execute(delete(run_mails).where(run_mails.c.run_id == run.id, run_mails.c.mail_id.not_in(owed)))
        queue_run(connection, mailbox, run.trigger, overflow, run.as_of)
    elif mailbox.output is Output.INBOX and (owed or run.trigger == BY_HAND):
        newest = newest_mail(connection, mailbox, as_of=run.as_of)
        _hold(connection, run.id, list(dict.fromkeys(owed + newest))[: mailbox.max_emails])
    return get_run(connection, run_id)


def change_run(connection: Connection, run: Run, **values: object) -> None:
    lock_runs(connection, run.mailbox_id)
    connection.execute(update(runs).where(runs.c.id == run.id).values(values))
    _call_next(connection, run.mailbox_id)


def add_run_task(connection: Connection, mailbox_id: str, run_id: str, name: str) -> None:
    add_tasks(connection, [Task(RUN, name, {"run_id": run_id}, lane=f"{RUN} {mailbox_id}")])


def _call_next(connection: Connection, mailbox_id: str) -> None:
    own = runs.c.mailbox_id == mailbox_id
    is_ahead = runs.c.status.in_([RunStatus.RUNNING, RunStatus.RETRYING]) & (runs.c.attempts < ATTEMPTS_IN_LINE)
    if connection.scalar(select(exists().where(own, is_ahead))):
        return
    queued = select(runs.c.id).where(own, runs.c.status == RunStatus.QUEUED).order_by(runs.c.received_at)
    if first := connection.scalar(queued.limit(1)):
        add_run_task(connection, mailbox_id, first, first)


def _hold(connection: Connection, run_id: str, mail_ids: Collection[str]) -> None:
    if mail_ids:
        rows = [{"run_id": run_id, "mail_id": mail_id} for mail_id in mail_ids]
        connection.execute(insert_new(connection, run_mails), rows)

"""Performs runs: takes the snapshot, waits for its conversions, calls the target, and records what happened."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mailchute import clock
from mailchute.errors import MailchuteError, Unavailable
from mailchute.logs import log
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.inbox import rows_of
from mailchute.queries.runs import Run, RunStatus, find_run
from mailchute.queries.work_items import waiting_items
from mailchute.stores import Stores
from mailchute.tasks import Task
from mailchute.vocabulary import Output
from mailchute_worker.handoff.calls import call
from mailchute_worker.handoff.converting import await_conversions
from mailchute_worker.handoff.export import LIST_NAME, write_items
from mailchute_worker.handoff.leasing import release_for_run, reserve_for_run
from mailchute_worker.handoff.run_queue import BY_HAND, RUN, change_run, take_snapshot
from mailchute_worker.handoff.target import ATTEMPTS, LONGEST_WAIT, THREADS, run_target, why_no_runs
from mailchute_worker.handoff.webhook import Gone
from mailchute_worker.running.work import Later, TryAgain, Work, one_by_one

_EXPORT_SECONDS = 600  # on top of the command's own time, in the lease of its items


def run_work(stores: Stores) -> Work:
    perform, give_up = one_by_one(partial(_perform, stores)), partial(_give_up, stores)
    return Work(RUN, perform, THREADS, attempts=ATTEMPTS, give_up=give_up, longest_wait=LONGEST_WAIT)


def _perform(stores: Stores, task: Task) -> None:
    with stores.database.write() as connection:
        if (run := find_run(connection, task.payload["run_id"])) is None or run.finished_at:
            return
        mailbox = mailbox_by_id(connection, run.mailbox_id)
        run = take_snapshot(connection, mailbox, run.id)
    if refusal := why_no_runs(mailbox):
        _finish(stores, run, RunStatus.FAILED, refusal)
    elif run.output == Output.INBOX and not await_conversions(stores, mailbox, run.mail_ids, run.started_at):
        raise Later(0, "its files are being converted")
    else:
        try:
            _finish(stores, run, RunStatus.SUCCEEDED if _attempt(stores, mailbox, run) else RunStatus.SKIPPED, None)
        except Gone as error:
            _finish(stores, run, RunStatus.FAILED, str(error))


def _attempt(stores: Stores, mailbox: Mailbox, run: Run) -> bool:
    """False where nothing was left to hand on."""
    _change(stores, run, status=RunStatus.RUNNING, attempts=run.attempts + 1)
    try:
        if run.output == Output.INBOX:
            return _send_rows(stores, mailbox, run)
        return _send_item_ids(stores, mailbox, run) if mailbox.target_url else _run_robot(stores, mailbox, run)
    except Exception as error:
        is_public = isinstance(error, MailchuteError) and not isinstance(error, Unavailable)
        said = str(error) if is_public else "The worker failed. Its log says why."
        _change(stores, run, status=RunStatus.RETRYING, error=said)
        raise


def _send_rows(stores: Stores, mailbox: Mailbox, run: Run) -> bool:
    if not run.mail_ids and run.trigger != BY_HAND:
        return False
    call(stores.settings, run_target(mailbox), run.id, _message(run, "rows", rows_of(stores, mailbox, run.mail_ids)))
    return True


def _send_item_ids(stores: Stores, mailbox: Mailbox, run: Run) -> bool:
    """The items stay waiting, for whoever got the call to reserve."""
    with stores.database.read() as connection:
        item_ids = waiting_items(connection, mailbox.id, run.mail_ids)
    if item_ids:
        call(stores.settings, run_target(mailbox), run.id, _message(run, "work_item_ids", item_ids))
    return bool(item_ids)


def _run_robot(stores: Stores, mailbox: Mailbox, run: Run) -> bool:
    """One call for all items. After a failure each has its own, so that a bad item holds up no other."""
    groups = [[mail_id] for mail_id in reversed(run.mail_ids)] if run.attempts else [run.mail_ids]
    completed, failure = False, None
    for mail_ids in groups:
        try:
            completed |= _call_robot(stores, mailbox, run, mail_ids)
        except TryAgain as error:
            failure = error
    if failure:
        raise failure
    return completed


def _call_robot(stores: Stores, mailbox: Mailbox, run: Run, mail_ids: list[str]) -> bool:
    """The run is the items' consumer: it holds them while the command works, and completes them if that succeeds."""
    seconds, completed = stores.settings.command_timeout_seconds + _EXPORT_SECONDS, False
    with stores.database.write() as connection:
        item_ids = reserve_for_run(connection, mail_ids, run.id, seconds)
    try:
        with TemporaryDirectory(prefix="mailchute-run-", ignore_cleanup_errors=True) as folder:
            if write_items(stores, item_ids, Path(folder)):
                message = _message(run, "work_item_ids", item_ids)
                call(stores.settings, run_target(mailbox), run.id, message, _robocorp_variables(Path(folder)))
                completed = True
    finally:
        with stores.database.write() as connection:
            release_for_run(connection, item_ids, run.id, completed=completed)
    return completed


def _robocorp_variables(folder: Path) -> dict[str, str]:
    return {
        "RC_WORKITEM_ADAPTER": "FileAdapter",
        "RC_WORKITEM_INPUT_PATH": str(folder / LIST_NAME),
        "RC_WORKITEM_OUTPUT_PATH": str(folder / "output" / LIST_NAME),
    }


def _message(run: Run, key: str, values: Iterable[Any]) -> Iterator[str]:
    """JSON in pieces, so that only one row is in memory."""
    head = {name: getattr(run, name) for name in ("id", "mailbox", "owner", "trigger")}
    yield json.dumps(head | {key: []}).removesuffix("]}")
    for index, value in enumerate(values):
        yield ", " * bool(index) + json.dumps(value)
    yield "]}"


def _give_up(stores: Stores, task: Task, error: str) -> None:
    with stores.database.read() as connection:
        run = find_run(connection, task.payload["run_id"])
    if run and not run.finished_at:
        _finish(stores, run, RunStatus.FAILED, error)


def _finish(stores: Stores, run: Run, status: RunStatus, error: str | None) -> None:
    _change(stores, run, status=status, error=error, finished_at=clock.now())
    log.info(f"run {status}", run_id=run.id, mailbox=run.mailbox, mails=len(run.mail_ids))


def _change(stores: Stores, run: Run, **values: object) -> None:
    with stores.database.write() as connection:
        change_run(connection, run, **values)

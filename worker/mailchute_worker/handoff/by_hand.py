"""Runs that people start or retry. Neither a pause nor a trigger that is off stands in their way."""

from sqlalchemy import Connection, select, update

from mailchute import clock
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.mail import get_mail
from mailchute.queries.runs import Run, RunStatus, get_run
from mailchute.queries.work_items import waiting_items
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.stores.database import Database
from mailchute.tables.handoff import work_items
from mailchute.tables.tasks import tasks
from mailchute.vocabulary import Output, Status
from mailchute_worker.handoff.run_queue import BY_HAND, RUN, add_run_task, change_run, lock_runs, queue_run
from mailchute_worker.handoff.target import why_no_runs


def start_run(stores: Stores, name: str, org: str | None = None, mail_id: str | None = None) -> Run:
    """Queues a run for a worker: of the inbox or the waiting items, or else of one past mail."""
    with stores.database.read() as connection:
        mailbox = get_mailbox(connection, name, org)
        mail = None if mail_id is None else _past_mail(connection, mailbox, mail_id)
    if refusal := why_no_runs(mailbox):
        raise BadInput(refusal)
    if mail and mailbox.output is Output.WORK_ITEMS:
        _have_item_wait(stores, mailbox, mail)
    with stores.database.write() as connection:
        mail_ids = [mail.id] if mail else _waiting_mail(connection, mailbox)
        return get_run(
            connection, queue_run(connection, mailbox, BY_HAND, mail_ids, mail.received_at if mail else None)
        )


def retry_run(database: Database, run_id: str, org: str | None = None) -> Run:
    """Tries a failed run afresh, or a retrying one now. It keeps its id and its mail."""
    with database.write() as connection:
        lock_runs(connection, get_run(connection, run_id, org).mailbox_id)
        run = get_run(connection, run_id, org)
        if run.status == RunStatus.FAILED:
            change_run(connection, run, status=RunStatus.RETRYING, finished_at=None)
            # Under a new name, since the worker may not have removed the old task yet.
            add_run_task(connection, run.mailbox_id, run.id, f"{run.id} {clock.now().timestamp()}")
        elif run.status == RunStatus.RETRYING:
            waits = (tasks.c.kind == RUN) & tasks.c.id.startswith(f"{RUN}:{run.id}") & tasks.c.holder.is_(None)
            connection.execute(update(tasks).where(waits).values(due_at=clock.now()))
        else:
            raise BadInput(
                f"The run is {run.status}, not failed. `mailchute runs start {run.mailbox}` makes a new one."
            )
        return get_run(connection, run.id)


def _past_mail(connection: Connection, mailbox: Mailbox, mail_id: str) -> Mail:
    mail = get_mail(connection, mail_id, mailbox.org)
    if mail.mailbox_id != mailbox.id:
        raise NotFound(f"There is no mail {mail_id!r} in {mailbox.name}.")
    # A failed mail has an item only if its sender was admitted.
    has_item = connection.scalar(select(work_items.c.id).where(work_items.c.mail_id == mail.id))
    is_failed_item = mail.status is Status.FAILED and mailbox.output is Output.WORK_ITEMS and has_item
    if mail.status is not Status.PROCESSED and not is_failed_item:
        raise BadInput(f"The mail is {mail.status}, so it is not handed on. `mailchute mail show` says what to do.")
    return mail


def _have_item_wait(stores: Stores, mailbox: Mailbox, mail: Mail) -> None:
    # Imported here, so that other runs do not wait for the mail reader to load.
    from mailchute_worker.handoff.items import make_item, replace_item, store_item
    from mailchute_worker.processing import Processor

    item = make_item(Processor(stores), mailbox, mail)
    with stores.database.write() as connection:
        if not (store_item(connection, item) or replace_item(connection, item)):
            raise BadInput("A consumer has reserved this mail's work item. Start the run once its lease has ended.")


def _waiting_mail(connection: Connection, mailbox: Mailbox) -> list[str]:
    if mailbox.output is Output.INBOX:
        return []  # its snapshot is taken when it starts
    if not (waiting := waiting_items(connection, mailbox.id)):
        raise BadInput(f"No work item waits in {mailbox.name}. Name a past mail to have it done again.")
    return list(waiting.values())

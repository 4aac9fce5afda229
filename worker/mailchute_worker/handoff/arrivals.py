"""Takes each newly processed mail to its mailbox's output, once."""

from functools import partial

from sqlalchemy import Connection, delete, select

from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.mail import find_mail
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.tables.handoff import work_items
from mailchute.tables.mail import mails
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task
from mailchute.vocabulary import Output, Status
from mailchute_worker.handoff.items import make_item, replace_item, store_item
from mailchute_worker.handoff.run_queue import BY_MAIL, lock_runs, queue_run
from mailchute_worker.handoff.target import run_target
from mailchute_worker.processing import Processor
from mailchute_worker.processing.announcing import HAND_ON
from mailchute_worker.running.work import Later, Work, one_by_one

_AT_ONCE = 1000


def arrival_work(stores: Stores) -> Work:
    return Work(HAND_ON, one_by_one(partial(_hand_on, Processor(stores))), stores.settings.worker_threads)


def _hand_on(processor: Processor, task: Task) -> None:
    with processor.stores.database.read() as connection:
        if (mail := find_mail(connection, task.payload["mail_id"])) is None or mail.mailbox_id is None:
            return
        mailbox = mailbox_by_id(connection, mail.mailbox_id)
    # The task names the status that was admitted. A mail that has another by now has another task, or is held.
    if mailbox.output is Output.WORK_ITEMS and task.name.endswith(f" {mail.status}"):
        _queue_item(processor, mailbox, mail)
    elif mailbox.output is Output.INBOX:
        with processor.stores.database.write() as connection:
            _trigger(connection, mailbox, _take_arrivals(connection, mailbox, task))


def _queue_item(processor: Processor, mailbox: Mailbox, mail: Mail) -> None:
    item = make_item(processor, mailbox, mail)
    with processor.stores.database.write() as connection:
        if not store_item(connection, item):
            had_failed = connection.scalar(select(work_items.c.mail_failed).where(work_items.c.id == item["id"]))
            if not had_failed or mail.status is Status.FAILED:
                return
            if not replace_item(connection, item):
                raise Later(10, "a consumer holds the failed item that this one replaces")
        _trigger(connection, mailbox, [mail.id])


def _take_arrivals(connection: Connection, mailbox: Mailbox, task: Task) -> list[str]:
    """Ends this task and its like in the transaction that queues their run, so that no crash can queue a second."""
    lock_runs(connection, mailbox.id)
    alike = select(tasks.c.id).where(tasks.c.kind == HAND_ON, tasks.c.lane == task.lane).limit(_AT_ONCE)
    ended = delete(tasks).where(tasks.c.id.in_([task.id, *connection.scalars(alike)])).returning(tasks.c.payload)
    arrived = mails.c.id.in_([payload["mail_id"] for payload in connection.scalars(ended)])
    return list(connection.scalars(select(mails.c.id).where(arrived, mails.c.status == Status.PROCESSED)))


def _trigger(connection: Connection, mailbox: Mailbox, mail_ids: list[str]) -> None:
    if mail_ids and mailbox.trigger and run_target(mailbox):
        queue_run(connection, mailbox, BY_MAIL, mail_ids)

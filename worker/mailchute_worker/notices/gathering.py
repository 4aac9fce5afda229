"""Gathers a mailbox's events into notices.

Each event is put down as untold, and one task for the mailbox tells all that is. After a quiet time it waits only for
a lull. Then it stays for `notice_gather_seconds`, so that what follows makes one further notice.
"""

import time
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, func, select

from mailchute import clock
from mailchute.events import NOTICE
from mailchute.logs import log
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.queries.mail import find_mail
from mailchute.stores import Stores
from mailchute.stores.database import take_lock
from mailchute.tables.notices import untold
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task, add_tasks
from mailchute_worker.notices.news import read_news
from mailchute_worker.notices.notice import is_echo, write_notice
from mailchute_worker.notices.relay import own_address, send
from mailchute_worker.running.work import Later

TELL = "tell"  # the kind of task that sends a notice. Its name is the mailbox's id
LULL = timedelta(seconds=1)
_PATIENCE = timedelta(seconds=10)  # a flood that lasts longer is waited out in the tasks table, not on a thread


def gather(stores: Stores, task: Task) -> None:
    mail_id, mailbox_id = task.payload["mail_id"], task.payload["mailbox_id"]
    if not stores.settings.smtp_relay_url:
        log.warning("no notice, as MAILCHUTE_SMTP_RELAY_URL is not set", mail_id=mail_id)
        return
    with stores.database.write() as connection:
        mail = find_mail(connection, mail_id)
        if mail is None or is_echo(mail, mailbox_by_id(connection, mailbox_id), stores.settings):
            log.info("no notice, as the mail is erased or came of a notice", mail_id=mail_id)
            return
        take_lock(connection, f"{TELL} {mailbox_id}")
        connection.execute(untold.insert(), {"mailbox_id": mailbox_id, "mail_id": mail_id, "at": clock.now()})
        add_tasks(connection, [Task(TELL, mailbox_id)])


def tell(stores: Stores, task: Task) -> None:
    period = timedelta(seconds=stores.settings.notice_gather_seconds)
    with stores.database.write() as connection:
        if _retire_if_all_is_told(connection, task):
            return
    last = _wait_for_a_lull(stores, task.name, period)
    was_sent = _send_notice(stores, task.name, last)
    with stores.database.write() as connection:
        connection.execute(delete(untold).where(untold.c.mailbox_id == task.name, untold.c.number <= last))
    raise Later(period.total_seconds() if was_sent else 0)


def _retire_if_all_is_told(connection: Connection, task: Task) -> bool:
    """The task ends under the lock, or an event could count on it just as it goes."""
    take_lock(connection, f"{TELL} {task.name}")
    if connection.scalar(select(untold.c.number).where(untold.c.mailbox_id == task.name).limit(1)):
        return False
    connection.execute(delete(tasks).where(tasks.c.id == task.id))
    return True


def _wait_for_a_lull(stores: Stores, mailbox_id: str, period: timedelta) -> int:
    """Gives the number of the last event. It waits in place, so that `worker --drain` sends the notice."""
    started = clock.now()
    while True:
        last, oldest, newest = _untold_span(stores, mailbox_id)
        now = clock.now()
        if (due := min(newest + LULL, oldest + period)) <= now:
            return last
        if due - started > _PATIENCE:
            raise Later((oldest + period - now).total_seconds())
        time.sleep((due - now).total_seconds())


def _untold_span(stores: Stores, mailbox_id: str) -> tuple[int, datetime, datetime]:
    span = select(func.max(untold.c.number), func.min(untold.c.at), func.max(untold.c.at))
    in_outbox = exists().where(tasks.c.kind == NOTICE, tasks.c.lane == f"{NOTICE} {mailbox_id}")
    with stores.database.read() as connection:
        more_follow = connection.scalar(select(in_outbox))
        last, oldest, newest = connection.execute(span.where(untold.c.mailbox_id == mailbox_id)).one()
    if last is None:  # its mail was erased meanwhile
        raise Later(0)
    return last, oldest, clock.now() if more_follow else newest


def _send_notice(stores: Stores, mailbox_id: str, last: int) -> bool:
    settings = stores.settings
    with stores.database.read() as connection:
        mailbox, news = mailbox_by_id(connection, mailbox_id), read_news(connection, mailbox_id, last)
    if not settings.smtp_relay_url:
        log.warning("no notice, as MAILCHUTE_SMTP_RELAY_URL is not set", mailbox=mailbox.name)
        return False
    if not (news.listed and mailbox.notify):
        return False
    send(settings, write_notice(settings, mailbox, news), own_address(settings), list(mailbox.notify))
    log.info("notice sent", mailbox=mailbox.name, mails=news.total)
    return True

"""Sends JSON to a target, and sends each mailbox's events to its own."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from tempfile import TemporaryFile

from mailchute.events import CALL, completed
from mailchute.logs import log
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.queries.mail import find_mail
from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute.tasks import Task
from mailchute_worker.handoff.command import run_command
from mailchute_worker.handoff.target import ATTEMPTS, LONGEST_WAIT, THREADS, Target, event_target
from mailchute_worker.handoff.webhook import Gone, call_webhook
from mailchute_worker.running.work import Work, one_by_one


def call_work(stores: Stores) -> Work:
    return Work(CALL, one_by_one(partial(_send_event, stores)), THREADS, attempts=ATTEMPTS, longest_wait=LONGEST_WAIT)


def call(
    settings: Settings, target: Target, message_id: str, text: Iterable[str], variables: Mapping[str, str] | None = None
) -> None:
    """`text` is JSON in pieces, which pass through a nameless file. Unless taken, raises `TryAgain` or `Gone`."""
    with TemporaryFile() as body:
        body.writelines(piece.encode() for piece in text)
        body.write(b"\n")
        body.seek(0)
        if target.url:
            call_webhook(settings, target.url, target.secret, message_id, body)
        else:
            run_command(target.command, body, variables or {}, settings.command_timeout_seconds)


def _send_event(stores: Stores, task: Task) -> None:
    with stores.database.read() as connection:
        target = event_target(mailbox_by_id(connection, task.payload["mailbox_id"]))
        if not target or find_mail(connection, task.payload["mail_id"]) is None:
            return
        events = completed(connection, [task.payload], stores.settings.document_bucket)
    for event in events:
        try:
            call(stores.settings, target, event["id"], [json.dumps(event)])
        except Gone as error:
            log.error("giving up", kind=CALL, task=task.name, mail_id=task.payload["mail_id"], error=str(error))

"""Converts what some inbox rows lack in this process, for those who will not wait for a worker."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack

from mailchute.mailboxes.model import Mailbox
from mailchute.stores import Stores
from mailchute_worker.handoff.converting import CONVERT_FOR_ROWS, POLL_SECONDS, ask_for_rows, conversion_work
from mailchute_worker.running.runner import Runner


def convert_now(stores: Stores, mailbox: Mailbox, mail_ids: Sequence[str]) -> None:
    """Takes the same tasks as workers do, so a file that one of them is converting is only waited for."""
    stopping = threading.Event()
    with ExitStack() as cleanup:
        work = [each for each in conversion_work(stores, cleanup) if each.kind == CONVERT_FOR_ROWS]
        runner = Runner(stores, work, stopping)
        while (is_missing := ask_for_rows(stores, mailbox, mail_ids)) or runner.is_busy:
            if not is_missing:
                stopping.set()
            runner.tick()
            if runner.outage:
                raise runner.outage
            time.sleep(POLL_SECONDS)

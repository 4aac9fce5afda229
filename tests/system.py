"""mailchute inside the test's own process, on real stores."""

import io
import json
import os
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from sqlalchemy import select

from mailchute.envelope import Envelope
from mailchute.logs import configure_logs
from mailchute.mailboxes.editing import change_mailbox, create_mailbox
from mailchute.queries.documents import list_documents
from mailchute.queries.listing import Filter, every
from mailchute.queries.mail import get_story, list_mail
from mailchute.settings import load_settings
from mailchute.stores import Stores
from mailchute.tables.tasks import tasks
from mailchute_console.cli import main
from mailchute_handler.accept import accept
from mailchute_worker.operations.decisions import Decisions
from mailchute_worker.processing import Cause, Occasion, Processor
from mailchute_worker.resident import run_worker
from stack.whole import clean_environment
from tests.end_to_end.supplier import SENDER


@dataclass
class Result:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def json(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


class System:
    def __init__(self, **settings):
        self.variables = {}
        self.stores = None
        # No test may ask a DNS server other than its own, and nothing listens on this port.
        self.configure(**{"convert": False, "retry_seconds": 0.05, "dns_servers": "127.0.0.1:1"} | settings)

    def configure(self, aws=None, **settings):
        """Changes settings, which are written as for variables. None unsets one."""
        self.variables |= aws or {}
        self.variables |= {f"MAILCHUTE_{key.upper()}": "" if v is None else str(v) for key, v in settings.items()}
        self.close()
        self.settings = load_settings(environ=self.variables)
        self.stores = Stores(self.settings)
        self.processor = Processor(self.stores)
        self.decide = Decisions(self.processor, "operator")

    def close(self):
        if self.stores:
            self.stores.close()

    def mailbox(self, name="acme/hq", **rules):
        return create_mailbox(self.stores.database, self.settings, name, rules)

    def change(self, mailbox, **rules):
        return change_mailbox(self.stores.database, mailbox.name, lambda _: rules, allow_anyone=True)

    def accept(self, content, to, sender=SENDER, **envelope):
        """Leaves a job for a worker, and gives the mail's id. Without a client address, the operator vouches."""
        return accept(self.stores, content, self._envelope(to, sender, envelope)).mail_id

    def receive(self, content, to, sender=SENDER, **envelope):
        """Accepts and processes a mail at once, and gives its story."""
        receipt = accept(self.stores, content, self._envelope(to, sender, envelope), self._process)
        return self.story(receipt.mail_id)

    def drain(self):
        run_worker(self.stores, threading.Event(), drain=True)

    @contextmanager
    def worker(self):
        """A worker that runs until the block ends."""
        stopping = threading.Event()
        thread = threading.Thread(target=run_worker, args=(self.stores, stopping), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join(30)

    def story(self, mail_id):
        with self.stores.database.read() as connection:
            return get_story(connection, mail_id)

    def mail(self, **filters):
        return list(every(self.stores.database, list_mail, Filter(**filters)))

    def documents(self, **filters):
        return list(every(self.stores.database, list_documents, Filter(**filters)))

    def copies(self):
        return [self.stores.raw.get(item.key) for item in self.stores.raw.copies()]

    def tasks(self, kind):
        with self.stores.database.read() as connection:
            return connection.execute(select(tasks).where(tasks.c.kind == kind).order_by(tasks.c.created_at)).all()

    def events(self):
        """The types of those that wait in the outbox."""
        return sorted(task.payload["type"] for task in self.tasks("publish"))

    def cli(self, *arguments, input=b"", code=0):
        """Runs a command in this process. `code=None` takes any exit code."""
        stdout, stderr, exit_code = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO(), 0
        with (
            patch.dict(os.environ, clean_environment() | self.variables, clear=True),
            patch.multiple(sys, argv=["mailchute", *map(str, arguments)], stdin=io.TextIOWrapper(io.BytesIO(input))),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
        ):
            try:
                main()
            except SystemExit as stop:
                exit_code = int(stop.code or 0)
        configure_logs("warning")
        result = Result(exit_code, stdout.buffer.getvalue(), stderr.getvalue())
        assert code in (None, exit_code), result
        return result

    def _process(self, copy):
        self.processor.process(copy, Occasion(Cause.ARRIVAL))

    def _envelope(self, to, sender, envelope):
        return Envelope(sender, getattr(to, "address", to), **{"vouched": "client_address" not in envelope} | envelope)

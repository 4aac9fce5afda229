"""A webhook on loopback, mail with any files, and views of what was handed on."""

import json
import secrets
import threading
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mailchute.queries.inbox import inbox_rows
from mailchute.queries.listing import Filter
from mailchute.queries.runs import list_runs
from mailchute.queries.work_items import list_work_items
from stack.machine import wait_until

TABLE = b"Zone;Amount\nNorth;1,50\n"
ROWS = [{"Zone": "North", "Amount": "1,50"}]


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def subjects(self):
        return [row["subject"] for row in self.json["rows"]]


class Hook:
    """Answers `status` once `gate` is open."""

    def __init__(self, tls=None):
        self.calls, self.status, self.gate = [], 200, threading.Event()
        self.gate.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                hook.calls.append(Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                hook.gate.wait(30)
                hook.answer(self)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # callers hang up on purpose
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, handler):
        handler.send_response(self.status)
        handler.send_header("location", "/elsewhere")
        handler.end_headers()

    def wait_for(self, count):
        wait_until(lambda: len(self.calls) >= count, f"{count} call(s)")

    def close(self):
        self.gate.set()
        self.server.shutdown()
        self.server.server_close()


def letter(subject, *files, text="Hello.", html=None, **headers):
    """Each file is a name and its bytes."""
    message = EmailMessage(SMTP)
    usual = {"From": "Vendor <billing@vendor.example>", "To": "ap@acme.example", "Subject": subject}
    usual |= {"Date": "Mon, 15 Jan 2024 10:30:00 +0000", "Message_ID": f"<{secrets.token_hex(8)}@vendor.example>"}
    for name, value in (usual | headers).items():
        if value is not None:
            message[name.replace("_", "-")] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, "html", charset="iso-8859-1")
    for name, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def runs_of(system):
    """Oldest first, as are the items."""
    with system.stores.database.read() as connection:
        return list_runs(connection, Filter(), 1000)[::-1]


def statuses(system):
    return [run.status for run in runs_of(system)]


def items_of(system):
    with system.stores.database.read() as connection:
        return list_work_items(connection, Filter(), 1000)[::-1]


def attachments_of(system, mailbox):
    return [file for row in inbox_rows(system.stores, mailbox.name) for file in row["attachments"]]

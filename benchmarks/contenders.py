"""mailchute through each of its doors, and the peers, all on the same services."""

import json
import os
import shutil
import socket
from collections.abc import Callable
from pathlib import Path

import psycopg

from benchmarks.race import Contender
from mailchute.stores.jobs import Queue
from stack.installation import CHECKOUT, PIPE_USER
from stack.machine import LOOPBACK, reserve_port
from stack.service import Service
from stack.whole import Stack

_OUR_ROWS = "SELECT concat_ws('/', 'documents', org, mailbox_id, id), sha256 FROM documents"
_PEER_ROWS = "SELECT key, sha256 FROM peer_documents"
_PEER_TABLE = "CREATE TABLE peer_documents (key text PRIMARY KEY, name text, sha256 text, metadata jsonb)"
OUR_PROCESSES = ("handler", "worker")


def through(stack: Stack, address: str, transport: str) -> Contender:
    stack.configure(transport=transport)
    stack.postfix.restart()
    own = {"handler": lambda: stack.handler.pids, "worker": lambda: [p for each in stack.workers for p in each.pids]}
    processes = own | {"postfix": lambda: stack.postfix.pids} | _services(stack)
    return Contender(stack.settings, stack.postfix.port, address, _OUR_ROWS, Queue.CONVERSION.value, processes)


class Peers(Service):
    """Runs `haraka/start` of the peers' folder. Its worker also serves the peer that starts a process for each mail."""

    def __init__(self, folder: Path, stack: Stack) -> None:
        super().__init__("haraka")
        self._peers, self._stack, self._port = folder.absolute(), stack, reserve_port()
        settings = stack.settings
        self._values = {
            "PEER_S3_URL": str(settings.s3_endpoint),
            "PEER_S3_KEY": settings.aws["AWS_ACCESS_KEY_ID"],
            "PEER_S3_SECRET": settings.aws["AWS_SECRET_ACCESS_KEY"],
            "PEER_S3_BUCKET": str(settings.s3_document_bucket),
            "PEER_REDIS_URL": str(settings.redis_url),
            "PEER_AMQP_URL": str(settings.amqp_url),
            "PEER_PG_URL": str(settings.database_url),
            "PEER_SMTP_PORT": str(self._port),
        }
        with psycopg.connect(str(settings.database_url)) as database:
            database.execute(_PEER_TABLE)

    def command(self) -> list[str]:
        return ["bash", str(self._peers / "haraka" / "start"), str(CHECKOUT / ".venv" / "haraka")]

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self._values, "AWS_EC2_METADATA_DISABLED": "true"}

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._port)) == 0

    def haraka(self, address: str) -> Contender:
        return self._contender(self._port, address, {})

    def one_process(self, address: str) -> Contender:
        """Takes the place of our pipe command in master.cf, until `through` writes that anew."""
        stack, values = self._stack, self.folder / "values.json"
        values.write_text(json.dumps(self._values))
        script = shutil.copyfile(self._peers / "one-process" / "handler.py", self.folder / "handler.py")
        stack.configure(transport="pipe")
        master = stack.postfix.config_dir / "master.cf"
        python = master.read_text().partition("argv=")[2].split()[0]
        command = f"{python} {script} --settings={values} --sender=${{sender}} --recipient=${{recipient}}"
        master.write_text(f"{master.read_text()}peer unix - n n - 16 pipe user={PIPE_USER} argv={command}\n")
        stack.postfix.set(local_transport="peer", peer_destination_recipient_limit=1)
        stack.postfix.restart()
        return self._contender(stack.postfix.port, address, {"postfix": lambda: stack.postfix.pids})

    def _contender(self, port: int, address: str, more: dict[str, Callable[[], list[int]]]) -> Contender:
        processes = {"haraka": lambda: self.pids} | more | _services(self._stack)
        return Contender(self._stack.settings, port, address, _PEER_ROWS, "peer.convert", processes)


def _services(stack: Stack) -> dict[str, Callable[[], list[int]]]:
    return {
        "s3": lambda: stack.s3.pids,
        "rabbitmq": lambda: stack.rabbitmq.pids,
        "postgres": lambda: stack.postgres.pids,
        "redis": lambda: stack.redis.pids,
    }

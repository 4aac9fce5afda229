"""Times one contender on one batch of mail, from the first SMTP byte to the last row and conversion job."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

import pika
import psutil
import psycopg

from benchmarks.invoices import Invoice
from benchmarks.load import send_all
from mailchute.settings import Settings
from mailchute.stores import Stores
from stack.machine import StackError

_LONGEST_SECONDS = 300


@dataclass(frozen=True)
class Contender:
    settings: Settings  # of the services that it uses
    port: int
    recipient: str
    rows_query: str  # each document's object key and SHA-256
    conversion_queue: str
    processes: Mapping[str, Callable[[], list[int]]]


@dataclass(frozen=True)
class Lap:
    per_second: float
    cpu_ms: dict[str, float]  # for each mail, by process


def race(contender: Contender, mails: Sequence[Invoice]) -> Lap:
    sent = [each for mail in mails for each in mail.hashes]
    with closing(Finish(contender)) as finish:
        before, started = _cpu_seconds(contender), time.perf_counter()
        send_all(mails, contender.port, contender.recipient)
        finish.wait_for(len(sent))
        seconds, after = time.perf_counter() - started, _cpu_seconds(contender)
        finish.check(sent)
    return Lap(len(mails) / seconds, {name: 1000 * (after[name] - before[name]) / len(mails) for name in after})


class Finish:
    """Watches the rows and the conversion jobs that a contender adds from now on."""

    def __init__(self, contender: Contender) -> None:
        self._contender, self._stores = contender, Stores(contender.settings)
        self._database = psycopg.connect(str(contender.settings.database_url), autocommit=True)
        self._broker = pika.Connection(pika.URLParameters(str(contender.settings.amqp_url)))
        self._channel = self._broker.channel()
        self._channel.queue_declare(contender.conversion_queue, durable=True, arguments={"x-queue-type": "quorum"})
        self._channel.queue_purge(contender.conversion_queue)
        self._earlier = set(self._rows())

    def wait_for(self, documents: int) -> None:
        deadline = time.monotonic() + _LONGEST_SECONDS
        while (jobs := self._jobs()) < documents or len(self._rows()) < len(self._earlier) + documents:
            if time.monotonic() > deadline:
                raise StackError(f"Only {jobs} of {documents} conversion jobs came.")
            time.sleep(0.01 if jobs > documents - 20 else 0.05)

    def check(self, sent: list[str]) -> None:
        """Each file has exactly one row, one conversion job, and an object with its bytes."""
        if (jobs := self._jobs()) != len(sent):
            raise StackError(f"{len(sent)} files gave {jobs} conversion jobs.")
        rows = [row for row in self._rows() if row not in self._earlier]
        if Counter(sha256 for _, sha256 in rows) != Counter(sent):
            raise StackError("The rows are not those of the files that were sent.")
        for key, sha256 in rows:
            if hashlib.sha256(self._stores.documents.get(key) or b"").hexdigest() != sha256:
                raise StackError(f"The object {key} is not the file that was sent.")

    def close(self) -> None:
        for connection in self._database, self._broker, self._stores:
            connection.close()

    def _rows(self) -> list[tuple[str, str]]:
        return self._database.execute(self._contender.rows_query.encode()).fetchall()

    def _jobs(self) -> int:
        return self._channel.queue_declare(self._contender.conversion_queue, passive=True).method.message_count or 0


def _cpu_seconds(contender: Contender) -> dict[str, float]:
    """Children that have ended count with their parent, so pipe commands count with Postfix."""
    seconds = {"sender": time.process_time()}
    for name, pids in contender.processes.items():
        seconds[name] = 0
        for pid in pids():
            with suppress(psutil.NoSuchProcess):
                seconds[name] += sum(psutil.Process(pid).cpu_times()[:4])
    return seconds

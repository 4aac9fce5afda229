"""Times a 100-row snapshot on the embedded stores, and counts how often a file reaches a converter process.

Each mail has a PDF and a CSV file of its own, and the same terms as every other mail.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event
from unittest.mock import patch

from mailchute.envelope import Envelope
from mailchute.logs import configure_logs
from mailchute.mailboxes.editing import create_mailbox
from mailchute.queries.inbox import inbox_rows
from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute_handler.accept import accept
from mailchute_worker.conversion.model import Answer, Reader
from mailchute_worker.conversion.process import ConverterProcess
from mailchute_worker.handoff.by_hand import start_run
from mailchute_worker.resident import run_worker
from tests.conversion import samples

_NAME = "acme/inbox"
_MAILS = 100
_REPEATS = 5


def run() -> dict[str, float]:
    configure_logs("error")
    converted: Counter[bytes] = Counter()
    convert = ConverterProcess.convert

    def counting(process: ConverterProcess, reader: Reader, file_format: str, content: bytes) -> Answer:
        converted[content] += 1
        return convert(process, reader, file_format, content)

    with (
        TemporaryDirectory() as folder,
        closing(Stores(Settings(data_dir=Path(folder)))) as stores,
        patch.object(ConverterProcess, "convert", counting),
    ):
        figures = _measure(stores)
    return figures | {"files_converted": len(converted), "files_converted_twice": converted.total() - len(converted)}


def _measure(stores: Stores) -> dict[str, float]:
    _fill(stores)
    return {
        "first_runs_with_conversion_ms": _milliseconds(lambda: run_worker(stores, Event(), drain=True)),
        "snapshot_100_rows_ms": median(_milliseconds(lambda: _snapshot(stores)) for _ in range(_REPEATS)),
        "run_of_100_rows_ms": median(_milliseconds(lambda: _run_by_hand(stores)) for _ in range(_REPEATS)),
        "attachments": _snapshot(stores),
    }


def _fill(stores: Stores) -> None:
    mailbox = create_mailbox(stores.database, stores.settings, _NAME, {"output": "inbox", "target_command": ("cat",)})
    for number in range(_MAILS):
        accept(stores, _mail(number), Envelope("billing@vendor.example", mailbox.address, vouched=True))


def _mail(number: int) -> bytes:
    lines = [f"Invoice {number}, item {item}: steel bolts M8 at 4.50 EUR" for item in range(40)]
    table = "invoice,item,price\n" + "".join(f"{number},{item},4.50\n" for item in range(40))
    files = {"invoice.pdf": samples.pdf([lines]), "items.csv": table.encode(), "terms.pdf": samples.pdf([["Net 30"]])}
    message = EmailMessage()
    message["From"], message["Subject"] = "billing@vendor.example", f"Invoice {number}"
    message.set_content("Please find our invoice attached.")
    for name, content in files.items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def _snapshot(stores: Stores) -> int:
    rows = list(inbox_rows(stores, _NAME))
    files = [file for row in rows for file in row["attachments"]]
    if len(rows) != _MAILS or any("parseError" in file for file in files):
        raise RuntimeError("The snapshot is incomplete.")
    return len(files)


def _run_by_hand(stores: Stores) -> None:
    start_run(stores, _NAME)
    run_worker(stores, Event(), drain=True)


def _milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000

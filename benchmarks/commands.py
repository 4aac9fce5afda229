"""The commands that people wait for: start-up, `import` of a large mbox, and `replay`."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.invoices import KB, invoice
from stack.installation import Installation
from stack.whole import clean_environment, running_stack

MAILS = 10_000
Command = Callable[..., subprocess.CompletedProcess[bytes]]


def run() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        mbox = Path(folder, "invoices.mbox")
        with mbox.open("wb") as file:
            for _ in range(MAILS):
                file.write(b"From billing@vendor.example Mon Jan 15 10:30:00 2024\n" + invoice(30 * KB).content + b"\n")

        def embedded(*arguments: object) -> subprocess.CompletedProcess[bytes]:
            variables = clean_environment() | {"MAILCHUTE_DATA_DIR": f"{folder}/data"}
            return subprocess.run(Installation().command(*arguments), env=variables, capture_output=True, check=True)

        figures = {"help_ms": 1000 * _median_seconds(embedded, "--help")} | _figures("embedded", embedded, mbox)
        with running_stack(workers=0, convert=False) as stack:
            return figures | _figures("stack", stack.cli, mbox)


def _figures(way: str, mailchute: Command, mbox: Path) -> dict[str, float]:
    mailchute("mailbox", "create", "acme/hq", "--whitelist", "vendor.example")
    figures = {
        f"{way}_import_per_second": MAILS / _seconds(mailchute, "import", mbox, "--to", "acme/hq", "--json"),
        f"{way}_replay_per_second": MAILS / _seconds(mailchute, "replay", "--all"),
        f"{way}_mail_list_ms": 1000 * _median_seconds(mailchute, "mail", "list"),
    }
    if (made := len(mailchute("documents", "list", "--json").stdout.splitlines())) != MAILS:
        raise RuntimeError(f"{MAILS} mails gave {made} documents.")
    return figures


def _median_seconds(mailchute: Command, *arguments: object) -> float:
    return median(_seconds(mailchute, *arguments) for _ in range(5))


def _seconds(mailchute: Command, *arguments: object) -> float:
    started = time.perf_counter()
    mailchute(*arguments)
    return time.perf_counter() - started

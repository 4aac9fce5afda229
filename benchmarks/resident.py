"""Handler and worker at their edges: a backlog, latency, many mailboxes, and memory."""

import secrets
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import quantiles

import psutil
import psycopg

from benchmarks.contenders import through
from benchmarks.invoices import KB, MB, SENDER, Invoice, invoice, invoices
from benchmarks.load import connect, send, send_all
from benchmarks.race import Finish
from stack.whole import Stack, running_stack

_BACKLOG, _MAILBOXES, _LONG_RUN = 1000, 100_000, 20_000
_MANY_MAILBOXES = f"""
    INSERT INTO mailboxes (id, org, name, state, definition, updated_at)
    SELECT n, 'many', 'many/' || n, 'active', '', now() - interval '1 day' FROM generate_series(1, {_MAILBOXES}) n;
    INSERT INTO addresses SELECT 'box' || n || '@mailchute.test', n FROM generate_series(1, {_MAILBOXES}) n;
    ANALYZE"""


def run() -> dict[str, float]:
    with running_stack(workers=2, convert=False) as stack:
        address = stack.create_mailbox("acme/hq", "--whitelist", "vendor.example")
        figures = {f"backlog_{count}_workers_per_second": _backlog(stack, address, count) for count in (1, 2)}
        stack.workers[1].stop()
        figures["p99_250_to_row_ms"] = _latency_ms(stack, address)
        stack.workers[0].stop()
        return figures | _memory(stack, address) | _look_ups(stack)


def _backlog(stack: Stack, address: str, workers: int) -> float:
    """From the moment that workers who were frozen go on."""
    stack.start()
    contender, mails = through(stack, address, "lmtp"), invoices("small", _BACKLOG)
    for number, worker in enumerate(stack.workers):
        worker.freeze() if number < workers else worker.stop()
    with closing(Finish(contender)) as finish:
        send_all(mails, contender.port, address)
        stack.postfix.wait_until_empty()
        started = time.perf_counter()
        for worker in stack.workers:
            worker.thaw()
        finish.wait_for(_BACKLOG)
        seconds = time.perf_counter() - started
        finish.check([each for mail in mails for each in mail.hashes])
    return _BACKLOG / seconds


def _latency_ms(stack: Stack, address: str) -> float:
    """At ten small mails a second, through the pipe."""
    port, waits = through(stack, address, "pipe").port, []
    with connect(port) as smtp, psycopg.connect(str(stack.settings.database_url), autocommit=True) as database:
        newest = "SELECT sha256 FROM documents ORDER BY received_at DESC LIMIT 1"
        for mail in invoices("small", 300):
            next_at = time.perf_counter() + 0.1
            send(smtp, mail, address)
            accepted = time.perf_counter()
            while database.execute(newest).fetchone() != mail.hashes:
                if time.perf_counter() > accepted + 60:
                    raise TimeoutError("A mail has no row after a minute.")
                time.sleep(0.003)
            waits.append(1000 * (time.perf_counter() - accepted))
            time.sleep(max(0, next_at - time.perf_counter()))
    return quantiles(waits, n=100)[98]


def _memory(stack: Stack, address: str) -> dict[str, float]:
    """Straight into the handler's socket, since Postfix would hand over fewer at once."""

    def hand_over(mail: Invoice) -> None:
        arguments = f"--sender={SENDER}\0--recipient={address}\0--client-address=127.0.0.1".encode()
        with _door(stack, "pipe.sock") as door:
            door.sendall(b"%d %d\n%b" % (len(arguments), len(mail.content), arguments))
            door.sendall(mail.content)
            if not (answer := door.recv(4096)).startswith(b"2."):
                raise RuntimeError(answer)

    stack.handler.restart()
    handler, sizes = psutil.Process(stack.handler.pid), []
    with ThreadPoolExecutor(20) as pool:
        for count in _LONG_RUN // 10, _LONG_RUN * 9 // 10:
            list(pool.map(lambda _: hand_over(invoice(5 * KB)), range(count)))
            sizes.append(handler.memory_info().rss / MB)
        list(pool.map(hand_over, [invoice(19_130_000) for _ in range(20)]))
    peak_kib = int(Path(f"/proc/{handler.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    return {
        "handler_mb_after_2000_mails": sizes[0],
        "handler_mb_after_20000_mails": sizes[1],
        "handler_peak_mb_20_mails_of_25mib": peak_kib * 1024 / MB,
    }


def _look_ups(stack: Stack) -> dict[str, float]:
    with psycopg.connect(str(stack.settings.database_url), autocommit=True) as database:
        database.execute(_MANY_MAILBOXES.encode())
    stack.handler.restart()
    waits = []
    with _door(stack, "lookup.sock") as door:
        for _ in range(5000):
            question = b"recipient box%d+ap-bills@mailchute.test" % (1 + secrets.randbelow(_MAILBOXES))
            started = time.perf_counter()
            door.sendall(b"%d:%b," % (len(question), question))
            if (answer := door.recv(4096)) != b"5:OK OK,":
                raise RuntimeError(answer)
            waits.append(1000 * (time.perf_counter() - started))
    cuts = quantiles(waits, n=100)
    return {"lookup_100000_mailboxes_median_ms": cuts[49], "lookup_100000_mailboxes_p99_ms": cuts[98]}


def _door(stack: Stack, name: str) -> socket.socket:
    door = socket.socket(socket.AF_UNIX)
    door.connect(str(stack.socket_dir / name))
    door.settimeout(120)
    return door

"""One fault run, from the first letter to the report."""

import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from faults import audit
from faults.harm import can_suffer, harmed
from faults.letters import Letter, with_retries, write_letters
from faults.plan import PATIENCE_SECONDS, Round
from faults.suppliers import Suppliers
from mailchute.errors import Unavailable
from mailchute.queries.status import backlog
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from stack.services import Services
from stack.whole import Stack, running_stack

MAILBOXES = ("acme/invoices", "globex/invoices")
_LONGEST_WAIT = 120
_CALM_LOOKS = 4  # in a row, since a job that a worker has at hand is in no backlog


@dataclass(frozen=True, slots=True)
class Report:
    counts: dict[str, int]
    faults: dict[str, list[str]]  # lost, doubled, bounced, stuck and crashed

    @property
    def passed(self) -> bool:
        return not any(self.faults.values())


@contextmanager
def impatient_stack(transport: str, services: Services | None = None) -> Iterator[Stack]:
    """Nothing converts, so that every conversion job can be counted in its queue."""
    waits = {"service_timeout_seconds": PATIENCE_SECONDS, "lease_seconds": PATIENCE_SECONDS, "retry_seconds": 0.1}
    with running_stack(services, workers=2, transport=transport, convert=False, **waits) as stack:
        yield stack


def run_faults(stack: Stack, plan: Sequence[Round], mails: int, seed: int, say: Callable[[str], None]) -> Report:
    addresses = {name: stack.create_mailbox(name, "--whitelist", "vendor.example") for name in MAILBOXES}
    letters, dice = with_retries(write_letters(mails, MAILBOXES, seed), seed), random.Random(seed)
    crashed: list[str] = []
    with closing(Suppliers(stack, addresses)) as suppliers, Stores(stack.settings) as stores:
        for number, (each, share) in enumerate(zip(plan, _shares(letters, len(plan)), strict=True), 1):
            say(f"{number}/{len(plan)}: {each}")
            crashed += _play(stack, each, suppliers.send(share), dice)
        stuck = _wait_for_calm(stack, stores)
        return _report(stack, suppliers, audit.gather(stack, stores), stuck, crashed)


def _shares(letters: list[Letter], count: int) -> list[list[Letter]]:
    return [letters[len(letters) * index // count : len(letters) * (index + 1) // count] for index in range(count)]


def _play(stack: Stack, this: Round, sending: list[Future[None]], dice: random.Random) -> list[str]:
    """Strikes in the middle of a burst, while every process has mail at hand. Gives those that died by themselves."""
    _wait_for(sending[: int(len(sending) * dice.uniform(0.3, 0.7))])
    with ExitStack() as recovery:
        for fault in this.faults:
            if can_suffer(stack, fault):
                recovery.enter_context(harmed(stack, fault, dice))
        time.sleep(this.seconds)
    crashed = [f"{each.name} during {this}" for each in (stack.handler, *stack.workers) if not each.is_running]
    stack.start()
    _wait_for(sending)
    stack.postfix.flush()  # or deferred mail would miss the next faults
    return crashed


def _wait_for(sending: list[Future[None]]) -> None:
    for each in sending:
        each.result(_LONGEST_WAIT)


def _wait_for_calm(stack: Stack, stores: Stores) -> list[str]:
    """Gives what still waits when the time is up."""
    deadline, calm_looks, waiting = time.monotonic() + _LONGEST_WAIT, 0, ["the stores do not answer"]
    while calm_looks < _CALM_LOOKS and time.monotonic() < deadline:
        with suppress(Unavailable):
            waiting = _waiting(stack, stores)
        calm_looks = 0 if waiting else calm_looks + 1
        time.sleep(0.25)
    for worker in stack.workers:
        worker.stop()  # which lets it finish what it has at hand
    stack.cli("worker", "--drain", check=not waiting)
    return waiting


def _waiting(stack: Stack, stores: Stores) -> list[str]:
    if in_postfix := [f"{mail['queue_id']} in Postfix: {mail['recipients']}" for mail in stack.postfix.queue()]:
        stack.postfix.flush()
    work = [each for each in backlog(stores) if each.kind != Queue.CONVERSION and (each.waiting or each.running)]
    return in_postfix + [str(each) for each in work]


def _report(stack: Stack, suppliers: Suppliers, found: audit.Evidence, stuck: list[str], crashed: list[str]) -> Report:
    counts = {
        "mails": len(set(suppliers.accepted)),
        "250 replies": len(suppliers.accepted),
        "SMTP tries that failed": len(suppliers.turned_away),
        "deferrals in Postfix": stack.postfix.log.count("status=deferred"),
        "mail records": len(found.mail),
        "documents": len(found.documents),
        "conversion jobs": len(found.conversion_jobs),
    }
    bounced = re.findall(r"\w+: .*status=(?:bounced|expired).*", stack.postfix.log)
    faults = {
        "lost": audit.lost(suppliers.accepted, found),
        "doubled": audit.doubled(suppliers.accepted, found),
        "bounced": bounced + [f"{letter.subject} got 5xx" for letter in suppliers.refused],
    }
    return Report(counts, faults | {"stuck": stuck, "crashed": crashed})

"""The worker process. Any number of them can run."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Protocol

from mailchute.errors import Unavailable
from mailchute.health import health_port
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute_worker.handoff import handoff_work
from mailchute_worker.mail_jobs import mail_work
from mailchute_worker.notices import notice_work
from mailchute_worker.operations.sweep import sweep_work
from mailchute_worker.outbox import outbox_work
from mailchute_worker.processing import Processor
from mailchute_worker.running.gauges import Gauges
from mailchute_worker.running.runner import Runner
from mailchute_worker.running.work import Work

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 20  # within the 30 that Kubernetes allows by default
_IDLE_TICKS = 3  # a job may be on its way from the broker


class _Source(Protocol):
    @property
    def is_busy(self) -> bool: ...
    @property
    def is_idle(self) -> bool: ...
    @property
    def outage(self) -> Unavailable | None: ...


def run_worker(stores: Stores, stopping: threading.Event, *, drain: bool = False) -> None:
    """Works until `stopping` is set. With `drain`, until nothing is due, and an outage is an error."""
    with ExitStack() as cleanup:
        processor = Processor(stores)
        work = [*mail_work(processor), outbox_work(stores), *sweep_work(processor), *notice_work(processor)]
        work += handoff_work(stores, cleanup)
        run_work(stores, work, stopping, drain=drain)


def run_work(stores: Stores, work: Sequence[Work], stopping: threading.Event, *, drain: bool) -> None:
    with ExitStack() as cleanup:
        checks = [stores.database.check, stores.raw.objects.check, stores.documents.check, stores.jobs.check]
        if not drain:
            cleanup.enter_context(health_port(stores.settings, checks, Gauges(stores, [each.kind for each in work])))
        runner = Runner(stores, work, stopping)
        sources = [runner, *_feeds(stores, work, stopping, cleanup)]
        cleanup.callback(_finish_work_at_hand, runner, sources, stopping)
        log.info("worker started")
        idle_ticks = 0
        while idle_ticks < (_IDLE_TICKS if len(sources) > 1 else 1) and not stopping.is_set():
            runner.tick()
            idle_ticks = idle_ticks + 1 if drain and _is_drained(sources) else 0
            stopping.wait(_TICK_SECONDS / 4 if drain and len(sources) == 1 else _TICK_SECONDS)
    log.info("worker stopped")


def _feeds(stores: Stores, work: Sequence[Work], stopping: threading.Event, cleanup: ExitStack) -> list[_Source]:
    if stores.broker is None:
        return []
    from mailchute_worker.running.feed import Feed

    queued = [each for each in work if each.kind in tuple(Queue)]
    return [cleanup.enter_context(closing(Feed(stores, stores.broker, each, stopping))) for each in queued]


def _is_drained(sources: Sequence[_Source]) -> bool:
    for source in sources:
        if source.outage:
            raise source.outage
    return all(source.is_idle for source in sources)


def _finish_work_at_hand(runner: Runner, sources: Sequence[_Source], stopping: threading.Event) -> None:
    """What takes longer is left, and returns when its lease runs out."""
    stopping.set()
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(source.is_busy for source in sources) and time.monotonic() < deadline:
        runner.tick()
        time.sleep(_TICK_SECONDS / 4)

"""Runs the tasks that are due, each kind on threads of its own, so that no kind waits for another."""

import secrets
import threading
import time
from collections.abc import Sequence

from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.tasks import Leases, Task
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.work import Work, attempt


class Runner:
    def __init__(self, stores: Stores, all_work: Sequence[Work], stopping: threading.Event) -> None:
        self._settings, self._stopping = stores.settings, stopping
        self._leases = Leases(stores.database, secrets.token_hex(8), self._settings.lease_seconds)
        self._work = {work.kind: work for work in all_work}
        self._backoff = {kind: Backoff(self._settings.retry_seconds) for kind in self._work}
        self._database_backoff = Backoff(self._settings.retry_seconds)
        self._running: dict[threading.Thread, list[Task]] = {}
        self._renewed_at = time.monotonic()
        self._found_none = False

    @property
    def is_idle(self) -> bool:
        return self._found_none and not self._running

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def outage(self) -> Unavailable | None:
        return next(filter(None, (each.outage for each in (self._database_backoff, *self._backoff.values()))), None)

    def tick(self) -> None:
        """Renews leases, and starts a thread for each task that is due and has room."""
        if not self._database_backoff.is_over:
            return
        try:
            self._renew_leases()
            was_busy, due = self.is_busy, self._leases.due_kinds(list(self._work))
            self._found_none = not (due or was_busy)
            for kind in due:
                self._start(self._work[kind])
        except Unavailable as error:
            log.warning("outage", error=str(error))
            self._database_backoff.note(error)
        else:
            self._database_backoff.note(None)

    def _renew_leases(self) -> None:
        if time.monotonic() - self._renewed_at > self._settings.lease_seconds / 3:
            if held := [task.id for tasks in list(self._running.values()) for task in tasks]:
                self._leases.renew(held)
            self._renewed_at = time.monotonic()

    def _start(self, work: Work) -> None:
        busy = sum(tasks[0].kind == work.kind for tasks in list(self._running.values()))
        for _ in range(work.threads - busy):
            if not (tasks := self._claim(work)):
                return
            thread = threading.Thread(target=self._keep_working, args=(work, tasks), name=work.kind, daemon=True)
            self._running[thread] = tasks
            thread.start()

    def _claim(self, work: Work) -> list[Task]:
        may_start = self._backoff[work.kind].is_over and not self._stopping.is_set()
        return self._leases.claim(work.kind, work.batch) if may_start else []

    def _keep_working(self, work: Work, tasks: list[Task]) -> None:
        try:
            while tasks:
                self._running[threading.current_thread()] = tasks
                self._run(work, tasks)
                tasks = self._claim(work) if len(tasks) == work.batch else []  # else let the next batch gather
        except Unavailable as error:
            self._backoff[work.kind].note(error)  # their leases run out, and they are due again
        finally:
            del self._running[threading.current_thread()]

    def _run(self, work: Work, tasks: list[Task]) -> None:
        setback = attempt(work, tasks, self._settings.retry_seconds)
        self._backoff[work.kind].note(setback.outage if setback else None)
        if setback is None:
            self._leases.finish(tasks)
        else:
            self._leases.postpone(tasks, setback.seconds, setback.error, counts=setback.counts)

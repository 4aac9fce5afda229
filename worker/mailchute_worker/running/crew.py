"""The threads that do one kind of task.

A task that kills the worker takes the tasks beside it along, and costs each an attempt. So tasks on their last two
attempts never run beside each other, and only the guilty one is given up.
"""

import threading
import time
from functools import partial

from mailchute.errors import Unavailable
from mailchute.tasks import Leases, Task
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.work import Setback, Work, attempt


class Crew:
    def __init__(self, work: Work, leases: Leases, first_wait: float, stopping: threading.Event) -> None:
        self._work, self._leases, self._first_wait, self._stopping = work, leases, first_wait, stopping
        self._last_in_company = None if work.attempts is None else max(2, work.attempts - 2)
        self._held: dict[int, list[Task]] = {}  # by seat, of which there is one for each thread
        self._claiming = threading.Lock()
        self._renewed_at = time.monotonic()
        self.backoff = Backoff(first_wait)

    @property
    def is_busy(self) -> bool:
        return bool(self._held)

    @property
    def held(self) -> list[Task]:
        return [task for tasks in list(self._held.values()) for task in tasks]

    def start(self) -> None:
        """Fills the free seats, for as long as tasks are due."""
        for seat in set(range(self._work.threads)) - set(self._held):
            if not self._claim(seat):
                return
            threading.Thread(target=self._keep_working, args=(seat,), name=self._work.kind, daemon=True).start()

    def renew_leases(self) -> None:
        if time.monotonic() - self._renewed_at > self._leases.seconds / 3:
            now = time.monotonic()
            if held := self.held:
                self._leases.renew([task.id for task in held])
            self._renewed_at = now

    def _claim(self, seat: int) -> bool:
        if self._stopping.is_set() or not self.backoff.is_over:
            return False
        with self._claiming:
            self.renew_leases()  # or after an outage, a task that is under way here could be claimed again
            last = self._last_in_company
            has_suspect = last is not None and any(task.attempts > last for task in self.held)
            if tasks := self._next_tasks(last if has_suspect else None):
                self._held[seat] = tasks
        return bool(tasks)

    def _next_tasks(self, last_attempt: int | None) -> list[Task]:
        claim = partial(self._leases.claim, self._work.kind, last_attempt=last_attempt)
        if self._work.attempts is None or self._work.batch == 1:
            return claim(self._work.batch)
        return claim(1, tried=True) or claim(self._work.batch, tried=False)  # a retry takes no others down with it

    def _keep_working(self, seat: int) -> None:
        try:
            while self._run(seat) and self._claim(seat):
                pass
        except Unavailable as error:
            self.backoff.note(error)
        finally:
            del self._held[seat]

    def _run(self, seat: int) -> bool:
        """Whether to go straight on. After a batch that was not full, the next may gather."""
        tasks = self._held[seat]
        setback = attempt(self._work, tasks, self._first_wait)
        self.backoff.note(setback.outage if setback else None)
        self._settle(tasks, setback)
        self._held[seat] = []
        return len(tasks) == self._work.batch or tasks[0].attempts > 1

    def _settle(self, tasks: list[Task], setback: Setback | None) -> None:
        """Outlasts an outage of the database, which would otherwise repeat finished work or cost an attempt."""
        while True:
            try:
                if setback is None:
                    return self._leases.finish(tasks)
                return self._leases.postpone(tasks, setback.seconds, setback.error, counts=setback.counts)
            except Unavailable:
                if self._stopping.wait(min(self._first_wait, 1)):
                    raise

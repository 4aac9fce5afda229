"""Gathers jobs that come close together, so that they can share their queries and their commit."""

import threading
from typing import Generic, TypeVar

Job = TypeVar("Job")
_GATHER_SECONDS = 0.05


class Tray(Generic[Job]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: list[Job] = []
        self._is_closed = False
        self._changed = threading.Condition()
        self._one_taker = threading.Lock()

    def put(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            if len(self._jobs) in (1, self._size):
                self._changed.notify()

    def next_batch(self) -> list[Job]:
        """Empty once the tray is closed."""
        with self._one_taker, self._changed:
            self._changed.wait_for(lambda: self._jobs or self._is_closed)
            self._changed.wait_for(lambda: len(self._jobs) >= self._size or self._is_closed, _GATHER_SECONDS)
            batch, self._jobs = self._jobs[: self._size], self._jobs[self._size :]
            return batch

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

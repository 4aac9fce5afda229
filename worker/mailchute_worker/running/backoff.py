"""Slows one kind of work down while a service is out."""

import time

from mailchute.errors import Unavailable


class Backoff:
    def __init__(self, first_wait: float) -> None:
        self._first_wait = self._wait = min(first_wait, 1)
        self._until = 0.0
        self.outage: Unavailable | None = None

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def note(self, outage: Unavailable | None) -> None:
        """Takes the result of each attempt."""
        self.outage = outage
        if outage is None:
            self._wait = self._first_wait
        elif self.is_over:
            self._until = time.monotonic() + self._wait
            self._wait = min(2 * self._wait, 10 * self._first_wait)

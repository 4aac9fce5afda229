"""Asks services side by side and does not wait for ever: a frozen one keeps its connections and raises nothing."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from mailchute.errors import Unavailable

Answer = TypeVar("Answer")
PATIENCE_SECONDS = 3


class Question(Generic[Answer]):
    """Is asked at once, on a thread that keeps no process from exiting."""

    def __init__(self, service: str, ask: Callable[[], Answer], seconds: float = PATIENCE_SECONDS) -> None:
        self.service, self._seconds = service, seconds
        self._deadline = time.monotonic() + seconds
        self._answer: Future[Answer] = Future()
        threading.Thread(target=self._ask, args=(ask,), name=service, daemon=True).start()

    def answer(self) -> Answer:
        """Raises what the asking raised, or `Unavailable` once the time is up."""
        try:
            return self._answer.result(max(0, self._deadline - time.monotonic()))
        except TimeoutError:
            raise Unavailable(self.service, f"it gave no answer in {self._seconds:g} s") from None

    def _ask(self, ask: Callable[[], Answer]) -> None:
        try:
            self._answer.set_result(ask())
        except Exception as error:
            self._answer.set_exception(error)

"""What the doors of a resident process share: a bound on memory, and turning each outcome into an answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mailchute import metrics
from mailchute.envelope import Envelope
from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute_handler.accept import accept

_BYTES_AT_ONCE = 64 << 20


class Intake:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._bytes_inside = 0
        self._changed = threading.Condition()

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        """Waits until the mail may be read into memory. One that is larger than the bound goes alone."""
        with self._changed:
            self._changed.wait_for(lambda: not self._bytes_inside or self._bytes_inside + size <= _BYTES_AT_ONCE)
            self._bytes_inside += size
        try:
            yield
        finally:
            with self._changed:
                self._bytes_inside -= size
                self._changed.notify_all()

    def answer(self, content: bytes, envelope: Envelope) -> str:
        """A status code and a text. A sender may come to read it, so the cause of a failure is only logged."""
        try:
            with metrics.ACCEPT_SECONDS.time():
                receipt = accept(self._stores, content, envelope)
        except Unavailable as error:
            log.error("deferred", queue_id=envelope.queue_id, error=str(error))
            return _deferral(error.service)
        except Exception:
            log.exception("deferred", queue_id=envelope.queue_id)
            return _deferral("The handler")
        metrics.ARRIVALS.labels("duplicate" if receipt.duplicate else "accepted").inc()
        return f"2.0.0 {receipt}"

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._bytes_inside, seconds)


def _deferral(what_failed: str) -> str:
    metrics.ARRIVALS.labels("deferred").inc()
    return f"4.3.0 {what_failed} is unavailable; the handler's log has the cause"

"""Jobs and events in RabbitMQ: quorum queues, persistent messages, confirms.

Publishers share one connection, so the broker confirms many at once. Each consumer has its own, since an alarm
blocks a connection that publishes.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pika
from pika import spec

from mailchute.stores.jobs import Message, Queue
from mailchute.stores.rabbitmq.consuming import Delivery, Subscription
from mailchute.stores.rabbitmq.link import EVENTS, translated
from mailchute.stores.rabbitmq.publishing import PROBE, Publisher

__all__ = ["EVENTS", "Delivery", "RabbitJobs", "Subscription"]


class RabbitJobs:
    def __init__(self, url: str, timeout: int) -> None:
        self._parameters = pika.URLParameters(url)
        self._parameters.blocked_connection_timeout = timeout
        self._timeout = timeout
        self._publisher: Publisher | None = None
        self._connecting = threading.Lock()

    def publish(self, messages: Sequence[Message]) -> None:
        with self._shared_link() as publisher:
            publisher.publish(messages, deadline=time.monotonic() + self._timeout)

    def waiting(self, queue: Queue) -> int:
        return self._look_at(queue).message_count or 0

    def consumers(self, queue: Queue) -> int:
        return self._look_at(queue).consumer_count or 0

    def check(self) -> None:
        self.waiting(Queue.MAIL)

    def check_publishing(self) -> None:
        """An alarm shows only to those who publish. This message reaches no queue."""
        self.publish([Message(PROBE, PROBE, {})])

    def subscribe(self, queue: Queue, prefetch: int, on_delivery: Callable[[Delivery], None]) -> Subscription:
        with translated():
            return Subscription(self._parameters, queue, prefetch, on_delivery)

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()

    def _look_at(self, queue: Queue) -> spec.Queue.DeclareOk:
        with self._shared_link() as publisher:
            return publisher.channel.queue_declare(queue.value, passive=True).method

    @contextmanager
    def _shared_link(self) -> Iterator[Publisher]:
        with translated():
            if not self._connecting.acquire(timeout=self._timeout):
                raise TimeoutError("no connection in time")
            try:
                if not (self._publisher and self._publisher.is_open):
                    self.close()
                    self._publisher = Publisher(self._parameters)
                publisher = self._publisher
            finally:
                self._connecting.release()
            try:
                yield publisher
            except Exception:
                publisher.is_broken = True  # the next connection declares what may have gone missing
                raise

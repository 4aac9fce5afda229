"""Jobs and events in RabbitMQ: quorum queues, persistent messages, confirms.

Publishers share one connection, so the broker confirms many at once. Each consumer has its own, since an alarm
blocks a connection that publishes.
"""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pika
from pika.spec import Basic, BasicProperties

from mailchute.errors import Unavailable
from mailchute.stores.jobs import DOCUMENT_CREATED, NEW_MAIL, QUEUE_OF_TOPIC, Message, Queue

EVENTS = "mailchute.events"


class RabbitJobs:
    def __init__(self, url: str, timeout: int) -> None:
        self._parameters = pika.URLParameters(url)
        self._parameters.blocked_connection_timeout = timeout
        self._timeout = timeout
        self._publisher: _Publisher | None = None
        self._connecting = threading.Lock()

    def publish(self, messages: Sequence[Message]) -> None:
        with self._shared_link() as publisher:
            publisher.publish(messages, deadline=time.monotonic() + self._timeout)

    def waiting(self, queue: Queue) -> int:
        with self._shared_link() as publisher:
            return publisher.channel.queue_declare(queue.value, passive=True).method.message_count or 0

    def check(self) -> None:
        self.waiting(Queue.MAIL)

    def subscribe(self, queue: Queue, prefetch: int, on_delivery: Callable[["Delivery"], None]) -> "Subscription":
        with _translated():
            return Subscription(self._parameters, queue, prefetch, on_delivery)

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()

    @contextmanager
    def _shared_link(self) -> Iterator["_Publisher"]:
        with _translated():
            if not self._connecting.acquire(timeout=self._timeout):
                raise TimeoutError("no connection in time")
            try:
                if not (self._publisher and self._publisher.is_open):
                    self.close()
                    self._publisher = _Publisher(self._parameters)
                publisher = self._publisher
            finally:
                self._connecting.release()
            try:
                yield publisher
            except Exception:
                publisher.is_broken = True  # the next connection declares what may have gone missing
                raise


class _Link:
    """A connection with one channel, on which all queues and the exchange have been declared."""

    def __init__(self, parameters: pika.URLParameters) -> None:
        self.is_broken = False
        self._connection = pika.Connection(parameters)
        try:
            self.channel = self._connection.channel()
            self._declare()
            self._start()
        except Exception:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return not self.is_broken and self._connection.is_open and self.channel.is_open

    def close(self) -> None:
        self._connection.abort(timeout=2)

    def _declare(self) -> None:
        self.channel.exchange_declare(EVENTS, "topic", durable=True)
        for queue in Queue:
            self.channel.queue_declare(queue.value, durable=True, arguments={"x-queue-type": "quorum"})
        self.channel.queue_bind(Queue.CONVERSION.value, EVENTS, DOCUMENT_CREATED)

    def _start(self) -> None:
        raise NotImplementedError


class _Publisher(_Link):
    def _start(self) -> None:
        self._unconfirmed: dict[int, threading.Event] = {}
        self._sent = 0
        self._sending = threading.Lock()
        self._refusal = ""
        self.channel.add_on_return_callback(self._on_return)
        self.channel.confirm_delivery(self._on_confirm)

    def publish(self, messages: Sequence[Message], deadline: float) -> None:
        for confirmed in [self._send(message) for message in messages]:
            while not confirmed.wait(0.1):
                if not self.is_open:
                    raise ConnectionError("the connection closed before the broker confirmed")
                if time.monotonic() > deadline:
                    raise TimeoutError("the broker did not confirm in time; look for a disk or memory alarm")
        if self._refusal:  # It may have been meant for another thread. Then this message is only sent twice.
            raise ConnectionError(self._refusal)

    def _send(self, message: Message) -> threading.Event:
        exchange, key = ("", Queue.MAIL.value) if message.topic == NEW_MAIL else (EVENTS, message.topic)
        properties = BasicProperties(content_type="application/json", delivery_mode=2, message_id=message.id)
        body, confirmed = json.dumps(message.body).encode(), threading.Event()
        with self._sending:  # the broker numbers its confirms in the order of sending
            self._sent += 1
            self._unconfirmed[self._sent] = confirmed
            try:
                self.channel.basic_publish(exchange, key, body, properties, mandatory=message.topic in QUEUE_OF_TOPIC)
            except Exception:
                self._refusal = "an earlier message could not be sent"  # so the numbers no longer agree
                raise
        return confirmed

    def _on_return(self, *_: object) -> None:
        self._refusal = "a job's queue is missing"  # a confirm follows all the same

    def _on_confirm(self, frame: Any) -> None:
        if not isinstance(frame.method, Basic.Ack):
            self._refusal = "the broker refused a message"
        last = frame.method.delivery_tag
        for tag in [tag for tag in list(self._unconfirmed) if tag <= last] if frame.method.multiple else [last]:
            if confirmed := self._unconfirmed.pop(tag, None):
                confirmed.set()


@dataclass(frozen=True, slots=True, eq=False)
class Delivery:
    id: str
    body: bytes
    redelivered: bool
    subscription: "Subscription"
    tag: int

    def ack(self) -> None:
        with suppress(Unavailable), _translated():  # the job then comes again, and is found done
            self.subscription.channel.basic_ack(self.tag)


class Subscription(_Link):
    """Closing it returns every job that was not acknowledged to the queue."""

    def __init__(
        self, parameters: pika.URLParameters, queue: Queue, prefetch: int, on_delivery: Callable[[Delivery], None]
    ) -> None:
        self._queue, self._prefetch, self._on_delivery = queue, prefetch, on_delivery
        super().__init__(parameters)

    def _start(self) -> None:
        self.channel.add_on_cancel_callback(self._on_cancel)
        self.channel.basic_qos(prefetch_count=self._prefetch)
        self.channel.basic_consume(self._queue.value, self._on_message)

    def _on_cancel(self, *_: object) -> None:
        self.is_broken = True

    def _on_message(self, _channel: object, method: Any, properties: BasicProperties, body: bytes) -> None:
        job_id = str(properties.message_id or uuid.uuid4())
        self._on_delivery(Delivery(job_id, body, method.redelivered, self, method.delivery_tag))


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pika raises whatever closed the connection, of any class
        raise Unavailable("RabbitMQ", error if isinstance(error, OSError) else repr(error)) from error

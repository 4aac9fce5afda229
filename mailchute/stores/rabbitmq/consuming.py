"""Takes the jobs of one queue, on a connection of its own."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pika
from pika.spec import BasicProperties

from mailchute.errors import Unavailable
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq.link import Link, translated


@dataclass(frozen=True, slots=True, eq=False)
class Delivery:
    id: str
    body: bytes
    redelivered: bool
    subscription: "Subscription"
    tag: int

    def ack(self) -> None:
        with suppress(Unavailable), translated():  # the job then comes again, and is found done
            self.subscription.channel.basic_ack(self.tag)


class Subscription(Link):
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

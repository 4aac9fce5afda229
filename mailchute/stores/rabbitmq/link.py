"""What every connection to RabbitMQ does first: it declares the exchange and the queues."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import pika

from mailchute.errors import Unavailable
from mailchute.stores.jobs import DOCUMENT_CREATED, Queue

EVENTS = "mailchute.events"


class Link(ABC):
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

    @abstractmethod
    def _start(self) -> None: ...


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pika raises whatever closed the connection, of any class
        raise Unavailable("RabbitMQ", _root_cause(error)) from error


def _root_cause(error: BaseException) -> str:
    """A failure to connect is wrapped once for the whole, once for all addresses and once for the last one."""
    wrapped = [*error.args, *getattr(error, "exceptions", ()), getattr(error, "exception", None)]
    if causes := [each for each in wrapped if isinstance(each, BaseException)]:
        return _root_cause(causes[-1])
    return str(error) if isinstance(error, OSError) else repr(error)

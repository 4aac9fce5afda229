"""What RabbitMQ and the tasks table both promise."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol


class Queue(StrEnum):
    """A job that waits in the tasks table has the name of its queue as its kind."""

    MAIL = "mailchute.mail"
    CONVERSION = "mailchute.conversion"


NEW_MAIL = "mail"
DOCUMENT_CREATED = "document.created"
QUEUE_OF_TOPIC = {NEW_MAIL: Queue.MAIL, DOCUMENT_CREATED: Queue.CONVERSION}


@dataclass(frozen=True, slots=True)
class Message:
    id: str  # the same on every retry
    topic: str  # NEW_MAIL, or the type of an event
    body: dict[str, Any]


def mail_job(raw_key: str) -> Message:
    return Message(raw_key, NEW_MAIL, {"key": raw_key})


class Jobs(Protocol):
    def publish(self, messages: Sequence[Message]) -> None:
        """Returns once each message that has a queue is safe in it. Else raises `Unavailable`; some may be sent."""

    def waiting(self, queue: Queue) -> int:
        """Jobs that no consumer has taken."""

    def check(self) -> None:
        """Raises `Unavailable` unless the store answers."""

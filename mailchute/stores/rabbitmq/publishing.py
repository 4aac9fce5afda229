"""Publishes from many threads over one channel, each waiting for the confirms of its own messages."""

import json
import threading
import time
from collections.abc import Sequence
from typing import Any

from pika.spec import Basic, BasicProperties

from mailchute.stores.jobs import NEW_MAIL, QUEUE_OF_TOPIC, Message, Queue
from mailchute.stores.rabbitmq.link import EVENTS, Link

PROBE = "mailchute.probe"  # the name of no queue
_DIRECTLY = {NEW_MAIL: ("", Queue.MAIL.value), PROBE: ("", PROBE)}  # no listener for events gets these


class Publisher(Link):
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
        exchange, key = _DIRECTLY.get(message.topic, (EVENTS, message.topic))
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

"""Consumes one RabbitMQ queue.

A job gets one attempt from here. If that fails, or the job was delivered before, it moves to the tasks table, where
attempts are counted and spaced. During an outage the feed stops consuming, since RabbitMQ 4 drops a job after 20
deliveries.
"""

import json
import threading
from queue import SimpleQueue

from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq import Delivery, RabbitJobs, Subscription
from mailchute.tasks import Task, add_tasks
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.work import Work, attempt

_TICK_SECONDS = 0.1


class Feed:
    def __init__(self, stores: Stores, broker: RabbitJobs, work: Work, stopping: threading.Event) -> None:
        self._stores, self._broker, self._work, self._stopping = stores, broker, work, stopping
        self._backoff = Backoff(stores.settings.retry_seconds)
        self._subscription: Subscription | None = None
        self._deliveries: SimpleQueue[Delivery] = SimpleQueue()
        self._at_hand: set[Delivery] = set()
        for target in [self._stay_subscribed, *[self._keep_working] * work.threads]:
            threading.Thread(target=target, name=work.kind, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return bool(self._at_hand)

    @property
    def is_idle(self) -> bool:
        return bool(self._subscription) and not self._broker.waiting(Queue(self._work.kind)) and not self.is_busy

    @property
    def outage(self) -> Unavailable | None:
        return self._backoff.outage

    def close(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription:
            subscription.close()

    def _stay_subscribed(self) -> None:
        while not self._stopping.is_set():
            if self._subscription and not self._subscription.is_open:
                self.close()
            if self._subscription is None and self._backoff.is_over:
                self._subscribe()
            self._stopping.wait(_TICK_SECONDS)

    def _subscribe(self) -> None:
        try:
            self._stores.database.check()
            self._stores.raw.objects.check()
            self._stores.documents.check()
            self._subscription = self._broker.subscribe(Queue(self._work.kind), 3 * self._work.threads, self._take)
        except Unavailable as error:
            log.warning("outage", kind=self._work.kind, error=str(error))
            self._backoff.note(error)

    def _take(self, delivery: Delivery) -> None:
        self._at_hand.add(delivery)
        self._deliveries.put(delivery)

    def _keep_working(self) -> None:
        while True:
            delivery = self._deliveries.get()
            try:
                if delivery.subscription.is_open and not self._stopping.is_set():
                    self._handle(delivery)
                    delivery.ack()
                    self._backoff.note(None)
            except Exception as error:
                self._backoff.note(error if isinstance(error, Unavailable) else Unavailable("The worker", repr(error)))
                delivery.subscription.is_broken = True
            finally:
                self._at_hand.discard(delivery)

    def _handle(self, delivery: Delivery) -> None:
        try:
            task = Task(self._work.kind, delivery.id, dict(json.loads(delivery.body)), attempts=1)
        except (ValueError, TypeError):
            log.error("dropping a message that is no job", kind=self._work.kind)
            return
        wait = 0.0
        if not delivery.redelivered:
            if (setback := attempt(self._work, [task], self._stores.settings.retry_seconds)) is None:
                return
            if setback.outage:
                raise setback.outage
            wait = setback.seconds
        with self._stores.database.write() as connection:
            add_tasks(connection, [task], wait)

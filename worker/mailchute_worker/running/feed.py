"""Consumes one RabbitMQ queue.

A job gets one attempt from here. If that fails, or the job was delivered before, it moves to the tasks table, where
attempts are counted and spaced. No job is handed back to the broker, since RabbitMQ 4 drops one after 20 deliveries:
during an outage the feed keeps what it has, and takes more only as slowly as it backs off.
"""

import json
import threading
from dataclasses import replace
from queue import SimpleQueue

from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq import Delivery, RabbitJobs, Subscription
from mailchute.tasks import Task, add_tasks
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.work import Setback, Work, attempt

_TICK_SECONDS = 0.1
# It may have killed a worker, or only have waited in one that stopped.
_REDELIVERED = Setback(0, None, counts=False)


class Feed:
    def __init__(self, stores: Stores, broker: RabbitJobs, work: Work, stopping: threading.Event) -> None:
        self._stores, self._broker, self._work, self._stopping = stores, broker, work, stopping
        self._backoff = Backoff(stores.settings.retry_seconds)
        self._subscription: Subscription | None = None
        self._deliveries: SimpleQueue[Delivery | None] = SimpleQueue()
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
        self._unsubscribe()
        for _ in range(self._work.threads):
            self._deliveries.put(None)

    def _stay_subscribed(self) -> None:
        while not self._stopping.is_set():
            if self._subscription and not self._subscription.is_open:
                self._unsubscribe()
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
        if self._stopping.is_set():  # `close` may have come and gone meanwhile
            self._unsubscribe()

    def _unsubscribe(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription:
            subscription.close()

    def _take(self, delivery: Delivery) -> None:
        self._at_hand.add(delivery)
        self._deliveries.put(delivery)

    def _keep_working(self) -> None:
        while delivery := self._deliveries.get():
            try:
                if self._wait_out_backoff(delivery) and self._handle(delivery):
                    delivery.ack()
            except Exception as error:  # the database refuses this very job, which only the broker can keep
                log.error("cannot keep a job", kind=self._work.kind, error=type(error).__name__)
                self._backoff.note(Unavailable("The worker", type(error).__name__))
                delivery.subscription.is_broken = True
            finally:
                self._at_hand.discard(delivery)

    def _wait_out_backoff(self, delivery: Delivery) -> bool:
        """False once the job is, or is about to be, the broker's again."""
        while not self._backoff.is_over and not self._stopping.wait(_TICK_SECONDS / 4):
            pass
        return delivery.subscription.is_open and not self._stopping.is_set()

    def _handle(self, delivery: Delivery) -> bool:
        """Whether the job is over, or safe in the tasks table."""
        try:
            task = Task(self._work.kind, delivery.id, dict(json.loads(delivery.body)), attempts=1)
        except (ValueError, TypeError):
            log.error("dropping a message that is no job", kind=self._work.kind)
            return True
        first_wait = self._stores.settings.retry_seconds
        setback = _REDELIVERED if delivery.redelivered else attempt(self._work, [task], first_wait)
        while setback and not self._move_to_table(task, setback):
            if not self._wait_out_backoff(delivery):
                return False
        self._backoff.note(setback.outage if setback else None)
        return True

    def _move_to_table(self, task: Task, setback: Setback) -> bool:
        try:
            with self._stores.database.write() as connection:
                add_tasks(connection, [replace(task, attempts=int(setback.counts))], setback.seconds, setback.error)
        except Unavailable as error:
            self._backoff.note(error)
            return False
        return True

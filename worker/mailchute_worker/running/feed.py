"""Consumes one RabbitMQ queue.

A job gets one attempt from here. If that fails, or the job was delivered before, it moves to the tasks table, where
attempts are counted and spaced. No job is handed back to the broker, since RabbitMQ 4 drops one after 20 deliveries:
during an outage the feed keeps what it has, and takes more only as slowly as it backs off.
"""

import json
import threading
import time
from dataclasses import replace

from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq import Delivery, RabbitJobs, Subscription
from mailchute.tasks import Task, add_tasks
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.tray import Tray
from mailchute_worker.running.work import Setback, Work, attempt

_TICK_SECONDS = 0.1
_LONGEST_SILENCE_SECONDS = 60
# It may have killed a worker, or only have waited in one that stopped.
_REDELIVERED = Setback(0, None, counts=False)


class Feed:
    def __init__(self, stores: Stores, broker: RabbitJobs, work: Work, stopping: threading.Event) -> None:
        self._stores, self._broker, self._work, self._stopping = stores, broker, work, stopping
        self._backoff = Backoff(stores.settings.retry_seconds)
        self._subscription: Subscription | None = None
        self._deliveries: Tray[Delivery] = Tray(work.batch)
        self._silent_since = time.monotonic()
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
        self._deliveries.close()

    def _stay_subscribed(self) -> None:
        while not self._stopping.is_set():
            if self._subscription and (not self._subscription.is_open or self._is_silent):
                self._unsubscribe()
            if self._subscription is None and self._backoff.is_over:
                self._subscribe()
            self._stopping.wait(_TICK_SECONDS)

    @property
    def _is_silent(self) -> bool:
        """When a queue is deleted and at once declared anew, RabbitMQ 3 keeps its consumer but sends it nothing."""
        return not self.is_busy and time.monotonic() - self._silent_since > _LONGEST_SILENCE_SECONDS

    def _subscribe(self) -> None:
        try:
            self._stores.database.check()
            self._stores.raw.objects.check()
            self._stores.documents.check()
            prefetch = self._work.threads * (self._work.batch + 2)
            self._subscription = self._broker.subscribe(Queue(self._work.kind), prefetch, self._take)
            self._silent_since = time.monotonic()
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
        while deliveries := self._deliveries.next_batch():
            try:
                self._handle([each for each in deliveries if self._wait_out_backoff(each)])
            except Exception as error:  # the database refuses these very jobs, which only the broker can keep
                log.error("cannot keep a job", kind=self._work.kind, error=type(error).__name__)
                self._backoff.note(Unavailable("The worker", type(error).__name__))
                deliveries[-1].subscription.is_broken = True
            finally:
                self._silent_since = time.monotonic()
                self._at_hand.difference_update(deliveries)

    def _wait_out_backoff(self, delivery: Delivery) -> bool:
        """False once the job is, or is about to be, the broker's again."""
        while not self._backoff.is_over and not self._stopping.wait(_TICK_SECONDS / 4):
            pass
        return delivery.subscription.is_open and not self._stopping.is_set()

    def _handle(self, deliveries: list[Delivery]) -> None:
        """Acknowledges each job once it is over, or safe in the tasks table."""
        for redelivered in True, False:
            group = [each for each in deliveries if each.redelivered is redelivered]
            if tasks := [task for each in group if (task := self._task_of(each))]:
                first_wait = self._stores.settings.retry_seconds
                setback = _REDELIVERED if redelivered else attempt(self._work, tasks, first_wait)
                while setback and not self._move_to_table(tasks, setback):
                    if not self._wait_out_backoff(group[-1]):
                        return
                self._backoff.note(setback.outage if setback else None)
            for each in group:
                each.ack()

    def _task_of(self, delivery: Delivery) -> Task | None:
        try:
            payload = dict(json.loads(delivery.body))
        except (ValueError, TypeError):
            log.error("dropping a message that is no job", kind=self._work.kind)
            return None
        return Task(self._work.kind, delivery.id, payload, attempts=1)

    def _move_to_table(self, tasks: list[Task], setback: Setback) -> bool:
        moved = [replace(task, attempts=int(setback.counts)) for task in tasks]
        try:
            with self._stores.database.write() as connection:
                add_tasks(connection, moved, setback.seconds, setback.error)
        except Unavailable as error:
            self._backoff.note(error)
            return False
        return True

"""The backlog as Prometheus gauges, read at each scrape. Every worker reports the same numbers.

A store that does not answer leaves its gauges out, so that an outage never reads as an empty backlog.
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from prometheus_client.core import GaugeMetricFamily, Metric

from mailchute.deadline import Question
from mailchute.errors import Unavailable
from mailchute.queries.status import Backlog, combined, queue_backlog, standing
from mailchute.stores import Stores

Answer = TypeVar("Answer")


class Gauges:
    def __init__(self, stores: Stores, kinds: Sequence[str]) -> None:
        self._stores, self._kinds = stores, kinds

    def collect(self) -> Iterator[Metric]:
        of_database = Question("The database", lambda: standing(self._stores))
        queues = _if_any(Question("RabbitMQ", lambda: queue_backlog(self._stores)))
        recorded = _if_any(of_database)
        is_up = {"database": recorded is not None} | ({"rabbitmq": queues is not None} if self._stores.broker else {})
        yield _labelled("store_up", "Whether the store answered this scrape.", "store", is_up)
        if recorded:
            mail, tasks = recorded
            for state, count in mail.as_json().items():
                yield GaugeMetricFamily(f"mailchute_{state}_mails", f"Mail that is {state} now.", count)
            yield from self._backlog(combined(tasks, queues or []))

    def _backlog(self, entries: list[Backlog]) -> Iterator[Metric]:
        by_kind = {str(kind): Backlog(kind) for kind in self._kinds} | {each.kind: each for each in entries}
        waiting = {kind: each.waiting for kind, each in by_kind.items()}
        oldest = {kind: each.oldest_seconds or 0 for kind, each in by_kind.items()}
        yield _labelled("backlog", "Jobs and tasks that are due, or to be tried again.", "kind", waiting)
        yield _labelled("oldest_waiting_seconds", "How long the oldest task has waited.", "kind", oldest)


def _if_any(question: Question[Answer]) -> Answer | None:
    try:
        return question.answer()
    except Unavailable:
        return None


def _labelled(name: str, about: str, label: str, values: dict[str, int] | dict[str, bool]) -> Metric:
    gauge = GaugeMetricFamily(f"mailchute_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge

"""Runs the tasks that are due, each kind on threads of its own, so that no kind waits for another."""

import secrets
import threading
from collections.abc import Sequence

from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute.tasks import Leases
from mailchute_worker.running.backoff import Backoff
from mailchute_worker.running.crew import Crew
from mailchute_worker.running.work import Work


class Runner:
    def __init__(self, stores: Stores, all_work: Sequence[Work], stopping: threading.Event) -> None:
        first_wait = stores.settings.retry_seconds
        self._leases = Leases(stores.database, secrets.token_hex(8), stores.settings.lease_seconds)
        self._crews = {work.kind: Crew(work, self._leases, first_wait, stopping) for work in all_work}
        self._backoff = Backoff(first_wait)
        self._found_none = False

    @property
    def is_idle(self) -> bool:
        return self._found_none and not self.is_busy

    @property
    def is_busy(self) -> bool:
        return any(crew.is_busy for crew in self._crews.values())

    @property
    def outage(self) -> Unavailable | None:
        backoffs = self._backoff, *(crew.backoff for crew in self._crews.values())
        return next(filter(None, (each.outage for each in backoffs)), None)

    def tick(self) -> None:
        """Renews leases, and starts a thread for each task that is due and has room."""
        if not self._backoff.is_over:
            return
        try:
            self._renew_and_start()
        except Unavailable as error:
            log.warning("outage", error=str(error))
            self._backoff.note(error)
        else:
            self._backoff.note(None)

    def _renew_and_start(self) -> None:
        for crew in self._crews.values():
            crew.renew_leases()
        was_busy, due = self.is_busy, self._leases.due_kinds(list(self._crews))
        self._found_none = not (due or was_busy)
        for kind in due:
            self._crews[kind].start()

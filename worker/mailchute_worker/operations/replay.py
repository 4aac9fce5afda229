"""Processes stored mail again under today's rules: one copy at a time, in the order in which they arrived.

That order gives a rebuild the same first document among equal files. A replay keeps no state of its own, since
processing a copy twice changes nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from mailchute.errors import BadInput, MailchuteError, Unavailable
from mailchute.logs import log
from mailchute.queries.mail import copies_of, get_mail, raw_copy
from mailchute.stores.jobs import Queue
from mailchute.stores.raw import Copy
from mailchute_worker.operations.inventory import Inventory
from mailchute_worker.operations.selection import Selection
from mailchute_worker.operations.stored import day_of, overlapped
from mailchute_worker.processing import Cause, Occasion, Outcome, Processor

_TURN_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Replayed:
    key: str
    outcome: Outcome | None = None
    error: str | None = None  # why there is no outcome


def replay_mail(processor: Processor, short_id: str, actor: str, org: str | None = None) -> Outcome:
    """Replays one recorded mail, for a person who sees one organization or, with None, all."""
    stores, occasion = processor.stores, Occasion(Cause.REPLAY, actor)
    with stores.database.read() as connection:
        before = get_mail(connection, short_id, org)
        others = [copy.key for copy in copies_of(connection, before.id) if copy.key != before.raw_key]
    outcomes = [processor.process(raw_copy(stores.raw, before), occasion)]
    outcomes += [processor.process(copy, occasion) for copy in map(stores.raw.get, others) if copy]
    return Outcome(before, outcomes[-1].mail, [part for each in outcomes for part in each.new_documents])


class Replay:
    """A copy that fails is reported, and the rest go on. An outage stops it."""

    def __init__(self, processor: Processor, actor: str, *, dry_run: bool = False) -> None:
        self._processor, self._stores = processor, processor.stores
        self._occasion = Occasion(Cause.REPLAY, actor, dry_run=dry_run)
        self._turn_ends = time.monotonic() + _TURN_SECONDS

    def run(self, selection: Selection, progress: Callable[[int, int], None] = lambda *_: None) -> Iterator[Replayed]:
        """`progress` is told how many copies are behind it, and how many there are."""
        with Inventory(selection.candidates()) as candidates, Inventory() as foreseen:
            done, total = 0, len(candidates)
            for _, listed in groupby(candidates.by("key"), lambda item: day_of(item.key)):
                with Inventory(listed) as day, Inventory(selection.chosen(day.by("key"))) as chosen:
                    done += len(day) - len(chosen)
                    for key, copy in overlapped(self._read, (item.key for item in chosen.by("stored_at"))):
                        yield Replayed(key, error=copy) if isinstance(copy, str) else self._replay(copy, foreseen)
                        progress(done := done + 1, total)
                        self._give_way()
                progress(done, total)

    def _read(self, key: str) -> tuple[str, Copy | str]:
        try:
            return key, self._stores.raw.get(key) or "The raw store no longer has it. Restore it from a backup."
        except BadInput as error:
            return key, str(error)

    def _replay(self, copy: Copy, foreseen: Inventory) -> Replayed:
        try:
            outcome = self._processor.process(copy, self._occasion)
        except Unavailable:
            raise
        except Exception as error:
            log.warning("replay failed", mail_id=copy.mail_id, exc_info=True)
            return Replayed(copy.key, error=str(error) if isinstance(error, MailchuteError) else type(error).__name__)
        return Replayed(copy.key, _once(outcome, foreseen) if self._occasion.dry_run else outcome)

    def _give_way(self) -> None:
        """While new mail waits, the replay rests for half of the time."""
        if time.monotonic() >= self._turn_ends:
            with suppress(Unavailable):  # a replay needs no broker
                if not self._occasion.dry_run and self._stores.jobs.waiting(Queue.MAIL):
                    time.sleep(_TURN_SECONDS)
            self._turn_ends = time.monotonic() + _TURN_SECONDS


def _once(outcome: Outcome, foreseen: Inventory) -> Outcome:
    """A dry run forgets each copy, so it would promise the same record or document again for a later one."""
    if not (outcome.mail and outcome.changed):
        return outcome
    new = [part for part in outcome.new_documents if foreseen.add(str(part.document_id))]
    mail = replace(outcome.mail, document_count=outcome.mail.document_count - len(outcome.new_documents) + len(new))
    return Outcome(outcome.before if foreseen.add(f"{mail.id} {mail.status}") else mail, mail, new)

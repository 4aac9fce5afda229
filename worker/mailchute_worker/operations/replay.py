"""Processes stored mail again under today's rules, in the order in which the copies arrived.

That order gives a rebuild the same first document among equal files. A replay keeps no state of its own, since
processing a copy twice changes nothing.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from mailchute.batches import in_batches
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
                    for replayed in self._replay_all(item.key for item in chosen.by("stored_at")):
                        yield _once(replayed, foreseen) if self._occasion.dry_run else replayed
                        progress(done := done + 1, total)
                progress(done, total)

    def _replay_all(self, keys: Iterable[str]) -> Iterator[Replayed]:
        read = overlapped(self._read, keys)
        for batch in in_batches(read, lambda each: len(each.content) if isinstance(each, Copy) else 0):
            yield from (each for each in batch if isinstance(each, Replayed))
            yield from self._replay([each for each in batch if isinstance(each, Copy)])

    def _read(self, key: str) -> Copy | Replayed:
        try:
            return self._stores.raw.get(key) or Replayed(key, error="The raw store no longer has it.")
        except BadInput as error:
            return Replayed(key, error=str(error))

    def _replay(self, group: list[Copy]) -> list[Replayed]:
        """A group shares one commit. If it fails, its copies are tried singly."""
        self._give_way()
        try:
            outcomes = self._processor.process_all(group, self._occasion)
        except Unavailable:
            raise
        except Exception as error:
            if len(group) > 1:
                return [replayed for copy in group for replayed in self._replay([copy])]
            log.warning("replay failed", mail_id=group[0].mail_id, exc_info=True)
            cause = str(error) if isinstance(error, MailchuteError) else f"It failed ({type(error).__name__})."
            return [Replayed(group[0].key, error=cause)]
        return [Replayed(copy.key, outcome) for copy, outcome in zip(group, outcomes, strict=True)]

    def _give_way(self) -> None:
        """While new mail waits, the replay rests for half of the time."""
        if time.monotonic() >= self._turn_ends:
            with suppress(Unavailable):  # a replay needs no broker
                if not self._occasion.dry_run and self._stores.jobs.waiting(Queue.MAIL):
                    time.sleep(_TURN_SECONDS)
            self._turn_ends = time.monotonic() + _TURN_SECONDS


def _once(replayed: Replayed, foreseen: Inventory) -> Replayed:
    """A dry run forgets each copy, so it would promise the same record or document again for a later one."""
    if not ((outcome := replayed.outcome) and outcome.mail and outcome.changed):
        return replayed
    new = [part for part in outcome.new_documents if foreseen.add(str(part.document_id))]
    mail = replace(outcome.mail, document_count=outcome.mail.document_count - len(outcome.new_documents) + len(new))
    before = outcome.before if foreseen.add(f"{mail.id} {mail.status}") else mail
    return Replayed(replayed.key, Outcome(before, mail, new))

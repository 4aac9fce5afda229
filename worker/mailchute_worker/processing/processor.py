"""The one way from stored copies to their records. It is safe to repeat, and for any number of workers at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, TypeVar

from mailchute.logs import log
from mailchute.mailboxes.model import Rules
from mailchute.notes import Action, Note
from mailchute.records import document_key
from mailchute.stores import Stores
from mailchute.stores.raw import Copy
from mailchute.tasks import add_tasks
from mailchute_worker.processing.announcing import follow_ups
from mailchute_worker.processing.case import Case
from mailchute_worker.processing.judge import Judge
from mailchute_worker.processing.known import recall_all
from mailchute_worker.processing.occasion import Cause, Occasion, Outcome
from mailchute_worker.processing.recording import Overtaken, record
from mailchute_worker.reading import Reading

Item = TypeVar("Item")


class _Object(NamedTuple):
    key: str
    content: bytes
    sha256: str


class Processor:
    def __init__(self, stores: Stores) -> None:
        self.stores = stores
        self._judge = Judge(stores.settings)
        self._writers = ThreadPoolExecutor(16, "writer")
        self.gate, self.resolver = self._judge.gate, self._judge.resolver

    def process(self, copy: Copy, occasion: Occasion) -> Outcome:
        return self.process_all([copy], occasion)[0]

    def process_all(self, copies: Sequence[Copy], occasion: Occasion) -> list[Outcome]:
        """As if one after the other, but they share their queries and their commit."""
        return [outcome for group in _of_distinct_mails(copies) for outcome in self._until_recorded(group, occasion)]

    def read(self, copy: Copy, rules: Rules | None) -> Reading:
        """The one reader, as a mailbox with these rules uses it."""
        return self._judge.read(copy, rules)

    def _until_recorded(self, copies: list[Copy], occasion: Occasion) -> list[Outcome]:
        while True:
            with suppress(Overtaken):
                return self._process(copies, occasion)

    def _process(self, copies: list[Copy], occasion: Occasion) -> list[Outcome]:
        heard = [self._judge.hear(known, occasion) for known in recall_all(self.stores, copies, occasion.cause)]
        cases = [case for case in heard if not (case.known.is_erased or case.waits_for_dns)]
        outcomes = (self._commit if occasion.dry_run else self._store_and_commit)(cases, occasion) if cases else {}
        return [outcomes.get(case.mail_id) or Outcome(None, None, waits_for_dns=case.waits_for_dns) for case in heard]

    def _store_and_commit(self, cases: list[Case], occasion: Occasion) -> dict[str, Outcome]:
        """Objects go first, so that no record points at nothing."""
        objects = _objects_of(cases)
        self._side_by_side(self.stores.raw.add_note, list(_new_proofs(cases)))
        are_new = self._side_by_side(self._put, list(objects.values()))
        outcomes = self._commit(cases, occasion)
        made = {part.document_id for outcome in outcomes.values() for part in outcome.new_documents}
        for document_id, is_new in zip(objects, are_new, strict=True):
            if document_id in made and not is_new and occasion.cause is not Cause.REPLAY:
                self._put(objects[document_id])  # it may have been that of a mail just erased
        for case in cases:
            _log(case, outcomes[case.mail_id])
        return outcomes

    def _put(self, document: _Object) -> bool:
        return self.stores.documents.put(document.key, document.content, sha256=document.sha256)

    def _side_by_side(self, write: Callable[[Item], object], items: list[Item]) -> list[object]:
        return list(self._writers.map(write, items) if len(items) > 1 else map(write, items))

    def _commit(self, cases: list[Case], occasion: Occasion) -> dict[str, Outcome]:
        with self.stores.database.write() as connection:
            outcomes = record(connection, cases, occasion)
            later = [task for case in cases for task in follow_ups(case, occasion.cause, outcomes[case.mail_id])]
            add_tasks(connection, later)
            if occasion.dry_run:
                connection.rollback()
        return outcomes


def _of_distinct_mails(copies: Sequence[Copy]) -> Iterator[list[Copy]]:
    """A further copy of a mail is judged in the light of what the one before it left."""
    group: dict[str, Copy] = {}
    for copy in copies:
        if copy.mail_id in group:
            yield list(group.values())
            group = {}
        group[copy.mail_id] = copy
    if group:
        yield list(group.values())


def _objects_of(cases: list[Case]) -> dict[str, _Object]:
    return {
        document_id: _Object(document_key(mailbox.org, mailbox.id, document_id), case.content[part.sha256], part.sha256)
        for case in cases
        if (mailbox := case.known.mailbox)
        for document_id, part in case.wanted_documents.items()
    }


def _new_proofs(cases: list[Case]) -> Iterator[Note]:
    for case in cases:
        if case.proof and case.proof != case.known.proof and (case.proof.spf == "pass" or case.proof.dkim_domains):
            yield Note(case.mail_id, Action.PROVED, "dns", {"key": case.known.copy.key, "proof": case.proof.to_json()})


def _log(case: Case, outcome: Outcome) -> None:
    if (mail := outcome.mail) and outcome.changed:
        ids = {"mail_id": mail.id, "queue_id": case.known.copy.envelope.queue_id, "mailbox": mail.mailbox}
        log.info(str(mail.status), **ids, reason=mail.reason and str(mail.reason), documents=len(outcome.new_documents))

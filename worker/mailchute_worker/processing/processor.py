"""The one way from stored copies to their records. It is safe to repeat, and for any number of workers at once."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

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
from mailchute_worker.processing.occasion import Occasion, Outcome
from mailchute_worker.processing.recording import Overtaken, record
from mailchute_worker.reading import Reading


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
        if not occasion.dry_run:
            self._store_objects(cases)
        outcomes = self._commit(cases, occasion) if cases else {}
        for case in () if occasion.dry_run else cases:
            _log(case, outcomes[case.mail_id])
        return [outcomes.get(case.mail_id) or Outcome(None, None, waits_for_dns=case.waits_for_dns) for case in heard]

    def _store_objects(self, cases: list[Case]) -> None:
        """Before the commit, so that no record points at nothing. Side by side, since each waits for a disk."""
        writes: list[Callable[[], object]] = [partial(self.stores.raw.add_note, note) for note in _new_proofs(cases)]
        writes += [partial(self.stores.documents.put, key, content) for key, content in _documents_of(cases).items()]
        list((self._writers.map if len(writes) > 1 else map)(operator.call, writes))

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


def _documents_of(cases: list[Case]) -> dict[str, bytes]:
    return {
        document_key(mailbox.org, mailbox.id, document_id): case.content[part.sha256]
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

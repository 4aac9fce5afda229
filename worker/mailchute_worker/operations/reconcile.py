"""Proves that raw store, records, document objects and outbox agree, and mends what does not.

It runs beside handlers and workers, in constant memory. Without `repair` it writes nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

from mailchute import search
from mailchute.errors import MailchuteError, Unavailable
from mailchute.stores import Stores
from mailchute_worker.operations.check_damage import check_damage
from mailchute_worker.operations.check_documents import check_objects, check_outbox
from mailchute_worker.operations.check_mail import check_copies, check_erasures
from mailchute_worker.operations.check_records import check_records
from mailchute_worker.operations.findings import Finding, Problem, Tally
from mailchute_worker.operations.inventory import Inventory
from mailchute_worker.processing import Processor

_OF_RAW_MAIL = {
    *(Problem.DAMAGED_COPY, Problem.DAMAGED_NOTE, Problem.MISSING_COPY),
    *(Problem.UNRECORDED_COPY, Problem.UNPROVED_COPY, Problem.MAILBOX_NOW_KNOWN),
}


class Reconciliation:
    def __init__(self, processor: Processor, actor: str, *, repair: bool = False, verify: bool = False) -> None:
        self._processor, self._actor, self._repair, self._verify = processor, actor, repair, verify
        self._met: set[Problem] = set()
        self._raw_mail_is_whole = True
        self.tally = Tally()

    def run(self) -> Iterator[Finding]:
        self.tally.outage = _broker_outage(self._processor.stores)
        with Inventory() as damaged:
            for finding in self._findings(damaged):
                finding = _mended(finding) if self._repair else finding
                self._met.add(finding.problem)
                if finding.problem is Problem.DAMAGED_COPY:
                    damaged.add(finding.subject)
                if finding.problem in _OF_RAW_MAIL and finding.mend is None:
                    self._raw_mail_is_whole = False
                yield finding
        if self._repair and Problem.UNFINISHED_ERASURE in self._met:
            search.forget_deleted(self._processor.stores.database)

    def _findings(self, damaged: Inventory) -> Iterator[Finding]:
        """Each check sees what the repairs before it have done."""
        processor, stores, tally = self._processor, self._processor.stores, self.tally
        yield from check_damage(stores, verify=self._verify)
        yield from check_erasures(stores, may_delete=self._raw_mail_is_whole)
        yield from check_copies(processor, self._actor, tally, damaged, self._repair)
        yield from check_records(processor, self._actor)
        yield from check_objects(processor, tally, verify=self._verify, may_delete=self._raw_mail_is_whole)
        yield from check_outbox(stores, can_publish=not tally.outage)


def _broker_outage(stores: Stores) -> str | None:
    try:
        if stores.broker:
            stores.broker.check()
    except Unavailable as error:
        return str(error)
    return None


def _mended(finding: Finding) -> Finding:
    if finding.mend is None:
        return finding
    try:
        finding.mend()
    except Unavailable:
        raise
    except Exception as error:  # one mail that cannot be mended must not keep the others from it
        cause = error if isinstance(error, MailchuteError) else f"The repair failed ({type(error).__name__})."
        return replace(finding, detail=f"{finding.detail} {cause}", mend=None)
    return replace(finding, repaired=True)

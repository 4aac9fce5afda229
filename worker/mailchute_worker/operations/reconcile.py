"""Proves that raw store, records, document objects and outbox agree, and mends what does not.

It runs beside handlers and workers, in constant memory. Without `repair` it writes nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

from mailchute import search
from mailchute.errors import MailchuteError, Unavailable
from mailchute_worker.operations.check_documents import check_objects, check_outbox
from mailchute_worker.operations.check_mail import check_copies, check_erasures, check_records
from mailchute_worker.operations.findings import Finding, Problem, Tally
from mailchute_worker.processing import Processor


class Reconciliation:
    def __init__(self, processor: Processor, actor: str, *, repair: bool = False, verify: bool = False) -> None:
        self._processor, self._actor, self._repair, self._verify = processor, actor, repair, verify
        self._met: set[Problem] = set()
        self._raw_mail_is_whole = True
        self.tally = Tally()

    def run(self) -> Iterator[Finding]:
        for finding in self._findings():
            finding = _mended(finding) if self._repair else finding
            self._met.add(finding.problem)
            if finding.problem in (Problem.MISSING_COPY, Problem.UNRECORDED_COPY) and finding.mend is None:
                self._raw_mail_is_whole = False
            yield finding
        if self._repair and Problem.UNFINISHED_ERASURE in self._met:
            search.forget_deleted(self._processor.stores.database)

    def _findings(self) -> Iterator[Finding]:
        """Each check sees what the repairs before it have done."""
        processor, tally = self._processor, self.tally
        yield from check_erasures(processor.stores)
        yield from check_copies(processor, self._actor, tally)
        yield from check_records(processor, self._actor)
        yield from check_objects(processor, tally, verify=self._verify, may_delete=self._raw_mail_is_whole)
        yield from check_outbox(processor.stores)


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

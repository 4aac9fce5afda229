"""Finishes a case's verdicts, once it is known which of the documents that it wants are new."""

from dataclasses import replace

from mailchute.records import Mail, Part
from mailchute.vocabulary import Output, Reason, Status, Verdict
from mailchute_worker.processing.case import Case
from mailchute_worker.processing.occasion import Outcome
from mailchute_worker.processing.part_verdicts import SAME_FILE, with_verdict

_NO_DOCUMENTS = "No file in it became a document. Read it: it may link to an invoice, or hold one in its text."
_ONLY_REJECTED = "Its only new files were rejected. Look at them: one may be an invoice."


def settle(case: Case, made: set[str]) -> Outcome:
    known = case.known
    if case.mail is None:
        return Outcome(known.mail, known.mail, parts=known.parts)
    new = sorted((part for each, part in case.wanted_documents.items() if each in made), key=lambda part: part.position)
    owned = {(part.document_id, part.occurrence) for part in known.parts + new if part.verdict is Verdict.DOCUMENT}
    parts = [
        with_verdict(part, Verdict.DUPLICATE, SAME_FILE)
        if part.verdict is Verdict.DOCUMENT and (part.document_id, part.occurrence) not in owned
        else part
        for part in case.parts
    ]
    return Outcome(known.mail, _counted(case, case.mail, parts), new, parts)


def _counted(case: Case, mail: Mail, parts: list[Part]) -> Mail:
    reason, detail, mailbox = mail.reason, mail.detail, case.known.mailbox
    if mail.status is Status.PROCESSED and mailbox:
        detail = _what_to_look_for(parts) if mailbox.output is Output.DOCUMENTS else None
        reason = Reason.NO_DOCUMENTS if detail else None
    made = sum(part.verdict is Verdict.DOCUMENT for part in parts)
    return replace(mail, part_count=len(parts), document_count=made, reason=reason, detail=detail)


def _what_to_look_for(parts: list[Part]) -> str | None:
    """Suppliers attach the same terms to every invoice, and such a duplicate must not hide a rejected one."""
    if not any(part.document_id for part in parts):
        return _NO_DOCUMENTS
    verdicts = {part.verdict for part in parts}
    return _ONLY_REJECTED if Verdict.REJECTED in verdicts and Verdict.DOCUMENT not in verdicts else None

"""The later work that a judgement sets off. Only a change is announced, so a replay repeats nothing."""

from mailchute.events import Event, EventType, document_event, mail_event, outbox_tasks, part_event
from mailchute.records import Mail, Part
from mailchute.tasks import Task
from mailchute.vocabulary import Output, Status, Verdict
from mailchute_worker.processing.case import Case
from mailchute_worker.processing.occasion import Cause, Outcome

HAND_ON = "hand_on"  # the kind of task that makes a run or a work item of a mail
RECEIPT = "receipt"  # and that answers its sender
_EVENT_OF_STATUS = {Status.HELD: EventType.MAIL_HELD, Status.FAILED: EventType.MAIL_FAILED}


def follow_ups(case: Case, cause: Cause, outcome: Outcome) -> list[Task]:
    mail, known, mailbox = outcome.mail, case.known, case.known.mailbox
    if mail is None:
        return []
    is_late = known.was_never_announced(cause)
    new = outcome.parts if is_late else outcome.new_documents
    made = [str(part.document_id) for part in new if part.verdict is Verdict.DOCUMENT]
    events = [document_event(EventType.DOCUMENT_CREATED, mailbox, mail.id, each) for each in made if mailbox]
    if known.is_rebuild(cause):
        return outbox_tasks(None, events)  # conversions are rebuilt too, but nobody is told twice
    events += [document_event(EventType.DOCUMENT_VOIDED, mailbox, mail.id, each) for each in outcome.voided if mailbox]
    if not is_late and known.mail and (known.mail.status, known.mail.mailbox_id) == (mail.status, mail.mailbox_id):
        return outbox_tasks(mailbox, events)
    tasks = outbox_tasks(mailbox, events + _news(mail, outcome.parts))
    if mailbox and case.is_admitted and _is_handed_on(mailbox.output, mail.status):
        tasks.append(Task(HAND_ON, f"{mail.id} {mail.status}", {"mail_id": mail.id}, lane=f"{HAND_ON} {mailbox.id}"))
    if mailbox and mailbox.receipts and cause is Cause.ARRIVAL and mail.status is Status.PROCESSED:
        tasks.append(Task(RECEIPT, mail.id, {"mail_id": mail.id}))
    return tasks


def _news(mail: Mail, parts: list[Part]) -> list[Event]:
    if mail.status is not Status.PROCESSED:
        return [mail_event(kind, mail)] if (kind := _EVENT_OF_STATUS.get(mail.status)) else []
    empty = [mail_event(EventType.MAIL_EMPTY, mail)] if mail.is_empty(parts) else []
    return empty + [part_event(mail, part) for part in parts if part.verdict is Verdict.REJECTED]


def _is_handed_on(output: Output, status: Status) -> bool:
    if status is Status.FAILED:
        return output is Output.WORK_ITEMS
    return status is Status.PROCESSED and output is not Output.DOCUMENTS

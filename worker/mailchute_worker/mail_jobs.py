"""The worker's main job: a pointer to a stored copy comes in, and records come out.

Mail whose proof needs a DNS answer that is not cached moves to threads of its own, so that DNS slows no other mail.
"""

from functools import partial

from mailchute import metrics
from mailchute.notes import Action
from mailchute.stores.jobs import Queue
from mailchute.stores.raw import mail_id_of
from mailchute.tasks import Task, add_tasks
from mailchute_worker.processing import Cause, Dns, DnsPending, Occasion, Processor
from mailchute_worker.running.work import Later, TryAgain, Work, one_by_one

VERIFY = "verify"  # like a mail job, its name is the raw key
_ATTEMPTS = 6
_DNS_THREADS = 16


def mail_work(processor: Processor) -> list[Work]:
    settings, give_up = processor.stores.settings, partial(_record_as_failed, processor)
    new_mail, verify = one_by_one(partial(_take_new_mail, processor)), one_by_one(partial(_verify, processor))
    return [
        Work(Queue.MAIL, new_mail, settings.worker_threads, attempts=_ATTEMPTS, give_up=give_up),
        Work(VERIFY, verify, _DNS_THREADS, attempts=settings.dns_attempts + _ATTEMPTS, give_up=give_up),
    ]


def _take_new_mail(processor: Processor, task: Task) -> None:
    try:
        _process(processor, task, Occasion(Cause.ARRIVAL, dns=Dns.CACHED))
    except DnsPending:
        with processor.stores.database.write() as connection:
            add_tasks(connection, [Task(VERIFY, task.name, task.payload)])


def _verify(processor: Processor, task: Task) -> None:
    is_last = task.attempts >= processor.stores.settings.dns_attempts
    try:
        _process(processor, task, Occasion(Cause.ARRIVAL, dns=Dns.ASK_OR_HOLD if is_last else Dns.ASK))
    except DnsPending as pending:
        raise TryAgain(str(pending)) from None


def _record_as_failed(processor: Processor, task: Task, error: str) -> None:
    _process(processor, task, Occasion(Cause.ARRIVAL, gave_up=error))


def _process(processor: Processor, task: Task, occasion: Occasion) -> None:
    key, raw = task.payload["key"], processor.stores.raw
    if (copy := raw.get(key)) is None:
        if any(note.action is Action.ERASED for note in raw.notes(mail_id_of(key) or "")):
            return
        raise Later(60, f"{key} is not in the raw store. Do handler and worker have the same one?")
    outcome = processor.process(copy, occasion)
    if outcome.mail and outcome.changed:
        metrics.MAILS.labels(outcome.mail.status).inc()
        metrics.DOCUMENTS.inc(len(outcome.new_documents))
        metrics.MAIL_SECONDS.observe((outcome.mail.judged_at - copy.envelope.received_at).total_seconds())

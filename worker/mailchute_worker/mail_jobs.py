"""The worker's main job: pointers to stored copies come in, and records come out.

Mail whose proof needs a DNS answer that is not cached moves to threads of its own, so that DNS slows no other mail.
"""

from collections.abc import Iterator
from functools import partial

from mailchute import metrics
from mailchute.batches import in_batches
from mailchute.notes import Action
from mailchute.stores.jobs import Queue
from mailchute.stores.raw import Copy, RawStore, mail_id_of
from mailchute.tasks import Task, add_tasks
from mailchute_worker.processing import Cause, Dns, Occasion, Outcome, Processor
from mailchute_worker.running.work import Later, TryAgain, Work, one_by_one

VERIFY = "verify"  # like a mail job, its name is the raw key
_ATTEMPTS = 6
_BATCH = 16
_DNS_THREADS = 16


def mail_work(processor: Processor) -> list[Work]:
    settings, give_up = processor.stores.settings, partial(_record_as_failed, processor)
    new_mail, verify = partial(_take_new_mail, processor), one_by_one(partial(_verify, processor))
    return [
        Work(Queue.MAIL, new_mail, settings.worker_threads, _BATCH, attempts=_ATTEMPTS, give_up=give_up),
        Work(VERIFY, verify, _DNS_THREADS, attempts=settings.dns_attempts + _ATTEMPTS, give_up=give_up),
    ]


def _take_new_mail(processor: Processor, jobs: list[Task]) -> None:
    if waiting := _process(processor, jobs, Occasion(Cause.ARRIVAL, dns=Dns.CACHED)):
        with processor.stores.database.write() as connection:
            add_tasks(connection, [Task(VERIFY, key, {"key": key}) for key in waiting])


def _verify(processor: Processor, task: Task) -> None:
    is_last = task.attempts >= processor.stores.settings.dns_attempts
    if _process(processor, [task], Occasion(Cause.ARRIVAL, dns=Dns.ASK_OR_HOLD if is_last else Dns.ASK)):
        raise TryAgain("DNS gave no answer")


def _record_as_failed(processor: Processor, task: Task, error: str) -> None:
    _process(processor, [task], Occasion(Cause.ARRIVAL, gave_up=error))


def _process(processor: Processor, jobs: list[Task], occasion: Occasion) -> list[str]:
    """Gives the keys of the copies that wait for DNS."""
    waiting = []
    for copies in in_batches(_copies(processor.stores.raw, jobs), lambda copy: len(copy.content)):
        for copy, outcome in zip(copies, processor.process_all(copies, occasion), strict=True):
            waiting += [copy.key] * outcome.waits_for_dns
            _count(copy, outcome)
    return waiting


def _copies(raw: RawStore, jobs: list[Task]) -> Iterator[Copy]:
    for job in jobs:
        key = job.payload["key"]
        if copy := raw.get(key):
            yield copy
        elif not any(note.action is Action.ERASED for note in raw.notes(mail_id_of(key) or "")):
            raise Later(60, f"{key} is not in the raw store. Do handler and worker have the same one?")


def _count(copy: Copy, outcome: Outcome) -> None:
    if outcome.mail and outcome.changed:
        metrics.MAILS.labels(outcome.mail.status).inc()
        metrics.DOCUMENTS.inc(len(outcome.new_documents))
        metrics.MAIL_SECONDS.observe((outcome.mail.judged_at - copy.envelope.received_at).total_seconds())

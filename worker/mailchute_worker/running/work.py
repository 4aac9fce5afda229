"""A kind of work, and the one place that picks between retrying it and giving up."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass

from mailchute import metrics
from mailchute.errors import MailchuteError, Unavailable
from mailchute.logs import log
from mailchute.stores.raw import mail_id_of
from mailchute.tasks import Task


class Later(Exception):
    """The task is not done, and nothing went wrong with it. It runs again after `seconds`, at no cost in attempts."""

    def __init__(self, seconds: float, waits_for: str | None = None) -> None:
        self.seconds, self.waits_for = seconds, waits_for


class TryAgain(MailchuteError):
    """An expected failure of this one task, such as a target that is down. It costs an attempt."""


@dataclass(frozen=True, slots=True)
class Work:
    kind: str
    perform: Callable[[list[Task]], None]  # gets up to `batch` tasks, which succeed or fail together
    threads: int = 1
    batch: int = 1
    attempts: int | None = None  # None never gives up
    give_up: Callable[[Task, str], None] = lambda task, error: None  # gets the last error
    longest_wait: float = 600


def one_by_one(perform: Callable[[Task], None]) -> Callable[[list[Task]], None]:
    def perform_each(tasks: list[Task]) -> None:
        for task in tasks:
            perform(task)

    return perform_each


@dataclass(frozen=True, slots=True)
class Setback:
    seconds: float
    error: str | None
    counts: bool  # as an attempt
    outage: Unavailable | None = None


def attempt(work: Work, tasks: list[Task], first_wait: float) -> Setback | None:
    """None when the tasks are over. An unknown error means a retry, and an outage never uses up attempts."""
    tried = max(task.attempts for task in tasks)
    setback: Setback | None = None
    try:
        outcome = _perform_or_give_up(work, tasks, tried)
    except Later as later:
        outcome, setback = "later", Setback(later.seconds, later.waits_for, counts=False)
    except Unavailable as error:
        outcome, setback = "outage", Setback(first_wait, str(error), counts=False, outage=error)
        log.warning("outage", **_ids(tasks[0]), error=str(error))
    except Exception as error:
        wait = min(work.longest_wait, first_wait * 2 ** min(tried - 1, 30))
        outcome, setback = "retry", Setback(wait, _described(error), counts=True)
        log.warning("will retry", **_ids(tasks[0]), attempt=tried, error=setback.error, **_whereabouts(error))
    metrics.TASKS.labels(work.kind, outcome).inc(len(tasks))
    return setback


def _perform_or_give_up(work: Work, tasks: list[Task], tried: int) -> str:
    cause = "the worker stopped during each"  # an attempt that ends in a crash leaves no error
    if work.attempts is None or tried <= work.attempts:
        try:
            work.perform(tasks)
            return "done"
        except Exception as error:
            if tried != work.attempts or isinstance(error, Later | Unavailable):
                raise
            cause = _described(error)
    for task in tasks:
        log.error("giving up", **_ids(task), error=cause)
        work.give_up(task, cause)
    return "given_up"


def _ids(task: Task) -> dict[str, str]:
    mail_id = task.payload.get("mail_id") or mail_id_of(task.name)
    return {"kind": task.kind, "task": task.name} | ({"mail_id": mail_id} if mail_id else {})


def _whereabouts(error: Exception) -> dict[str, str]:
    return {} if isinstance(error, MailchuteError) else {"exception": "".join(traceback.format_tb(error.__traceback__))}


def _described(error: Exception) -> str:
    """An unknown error's text may quote a mail, so only its class is kept."""
    return str(error) if isinstance(error, MailchuteError) else type(error).__name__

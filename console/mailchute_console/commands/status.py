"""`mailchute status`. Each source is asked by itself, so an outage hides only its own part."""

import heapq
import sys
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import click

from mailchute import clock
from mailchute.deadline import PATIENCE_SECONDS, Question
from mailchute.errors import Unavailable
from mailchute.queries.status import Backlog, combined, oldest_waiting, queue_backlog, standing
from mailchute_console.context import current_settings, open_stores
from mailchute_console.output import json_option, print_fields, print_json, print_table, remark
from mailchute_handler.postfix.installed import Postfix, Queued

Answer = TypeVar("Answer")
_SHOWN = 10
_LONG_QUEUE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Deferred:
    count: int
    oldest: list[Queued]


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what waits and what needs a person. Exits 1 if a service could not be asked."""
    stores = open_stores(current_settings().model_copy(update={"service_timeout_seconds": PATIENCE_SECONDS}))
    postfix, outages = Postfix(stores.settings.postfix_config_dir), list[str]()
    database, _ = stores.database, stores.broker  # loading their drivers must not count against them
    of_database = Question(database.name, lambda: standing(stores))
    of_broker = Question("RabbitMQ", lambda: queue_backlog(stores))
    of_postfix = Question("Postfix", lambda: _deferred(postfix), _LONG_QUEUE_SECONDS)
    mail, tasks = _answer(of_database, outages) or (None, [])
    backlog, deferred = combined(tasks, _answer(of_broker, outages) or []), _answer(of_postfix, outages)
    counts = mail.as_json() if mail else dict.fromkeys(("held", "failed", "empty"))
    if as_json:
        print_json([counts | _backlog_json(backlog) | {"postfix": _deferred_json(deferred), "unavailable": outages}])
    else:
        _print(counts, backlog, deferred)
    for outage in outages:
        remark(f"{outage.rstrip('.')}. Its part is missing here; `mailchute doctor` says how to fix it.")
    sys.exit(int(bool(outages)))


def _answer(question: Question[Answer], outages: list[str]) -> Answer | None:
    try:
        return question.answer()
    except Unavailable as error:
        outages.append(str(error))
        return None


def _deferred(postfix: Postfix) -> _Deferred | None:
    if not postfix.serves_mailchute:
        return None
    count, oldest = 0, list[Queued]()
    for mail in postfix.queue():
        if mail.is_deferred:
            count, oldest = count + 1, heapq.nsmallest(_SHOWN, [*oldest, mail], key=lambda each: each.arrived_at)
    return _Deferred(count, oldest)


def _backlog_json(backlog: list[Backlog]) -> dict[str, Any]:
    oldest = oldest_waiting(backlog)
    return {
        "waiting": sum(each.waiting for each in backlog),
        "oldest_waiting_seconds": oldest and oldest.oldest_seconds,
        "backlog": [each.as_json() for each in backlog],
    }


def _deferred_json(deferred: _Deferred | None) -> dict[str, Any] | None:
    if deferred is None:
        return None
    shown = ("queue_id", "sender", "recipient", "reason")
    oldest = [
        {name: getattr(mail, name) for name in shown} | {"age_seconds": _seconds_since(mail.arrived_at)}
        for mail in deferred.oldest
    ]
    return {"deferred": deferred.count, "oldest": oldest}


def _print(counts: dict[str, Any], backlog: list[Backlog], deferred: _Deferred | None) -> None:
    oldest = oldest_waiting(backlog)
    print_fields(
        {name.capitalize(): "unknown" if count is None else count for name, count in counts.items()}
        | {"Waiting": f"{'at least ' * (counts['held'] is None)}{sum(each.waiting for each in backlog)}"}
        | {"Oldest": oldest and f"{_age(oldest.oldest)}, in {oldest.kind}"}
        | {"Deferred in Postfix": deferred and deferred.count}
    )
    if busy := [each for each in backlog if each.waiting or each.running]:
        click.echo()
        rows = ((each.kind, each.waiting, each.running, _age(each.oldest), each.last_error) for each in busy)
        print_table(("kind", "waiting", "running", "oldest", "last error"), rows)
    if deferred and deferred.count:
        click.echo()
        mails = ((m.queue_id, _age(m.arrived_at), m.sender, m.recipient, m.reason) for m in deferred.oldest)
        print_table(("queue id", "age", "sender", "recipient", "reason"), mails)


def _seconds_since(moment: datetime) -> int:
    return max(0, int((clock.now() - moment).total_seconds()))


def _age(since: datetime | None) -> str:
    if since is None:
        return ""
    seconds = _seconds_since(since)
    for unit, size in ("d", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"

"""`mailchute replay`."""

import sys
from collections import Counter
from typing import Any

import click

from mailchute.queries.listing import SHORT_ID
from mailchute.records import Mail
from mailchute.stores.raw import mail_id_of
from mailchute_console.context import open_stores, operator
from mailchute_console.options import filter_of, mail_filters
from mailchute_console.output import json_option, print_json, progress_bar, remark, say
from mailchute_worker.operations.replay import Replay, Replayed
from mailchute_worker.operations.selection import Selection
from mailchute_worker.operations.stored import day_of
from mailchute_worker.processing import Processor


@click.command()
@click.argument("names", metavar="[ID_OR_RAW_KEY]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every mail in the raw store.")
@mail_filters
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def replay(names: tuple[str, ...], everything: bool, dry_run: bool, as_json: bool, **filters: Any) -> None:
    """Process stored mail again under today's rules, also mail that the database never saw.

    It makes nothing twice, removes no document and keeps what people decided, so it is safe to interrupt and repeat.
    People are shown the mail that changes; --json lists every copy.
    """
    if not (names or everything or any(filters.values())):
        raise click.UsageError("Say which mail: an id, a filter such as --status held, or --all.")
    stores, counts, key = open_stores(), Counter[str](), None
    job = Replay(Processor(stores), operator(), dry_run=dry_run)
    selection = Selection(stores, filter_of(stores, **filters), names)
    try:
        with progress_bar() as progress:
            bar = progress.add_task("Replaying", total=None)
            for each in job.run(selection, lambda done, total: progress.update(bar, completed=done, total=total)):
                key = each.key
                _count(each, counts)
                _show(each, as_json, dry_run)
    except BaseException:
        if key and not dry_run:
            remark(f"Stopped. Run it again; --since {day_of(key)} skips the days that are done.")
        raise
    remark(_summary(counts, dry_run))
    sys.exit(1 if counts["failed"] else 0)


def _count(replayed: Replayed, counts: Counter[str]) -> None:
    outcome = replayed.outcome
    counts.update(copies=1, failed=outcome is None)
    if outcome:
        counts.update(changed=outcome.changed, documents=len(outcome.new_documents), erased=outcome.mail is None)


def _show(replayed: Replayed, as_json: bool, dry_run: bool) -> None:
    outcome = replayed.outcome
    if as_json:
        print_json([_as_json(replayed) | {"dry_run": dry_run}])
    elif outcome is None:
        remark(f"{replayed.key}: {replayed.error}")
    elif outcome.mail and outcome.changed:
        made = "".join(f"  +{part.name}" for part in outcome.new_documents)
        change = f"{_verdict(outcome.before)} -> {_verdict(outcome.mail)}"
        say(f"{outcome.mail.id[:SHORT_ID]}  {change}  {outcome.mail.subject[:60]!r}{made}")


def _as_json(replayed: Replayed) -> dict[str, Any]:
    outcome = replayed.outcome
    before, mail = (outcome.before, outcome.mail) if outcome else (None, None)
    return (mail.as_json() if mail else {"id": mail_id_of(replayed.key)}) | {
        "key": replayed.key,
        "changed": bool(outcome and outcome.changed),
        "before": before and {"status": before.status, "reason": before.reason},
        "new_documents": [part.document_id for part in outcome.new_documents] if outcome else [],
        "erased": bool(outcome and not mail),
        "error": replayed.error,
    }


def _verdict(mail: Mail | None) -> str:
    return f"{mail.status}{f' ({mail.reason})' if mail.reason else ''}" if mail else "no record"


def _summary(counts: Counter[str], dry_run: bool) -> str:
    if not counts["copies"]:
        return "No stored mail matches."
    verb = "Would change" if dry_run else "Changed"
    text = f"Copies read: {counts['copies']}. {verb}: {counts['changed']}. New documents: {counts['documents']}."
    text += "".join(f" {name.title()}: {counts[name]}." for name in ("erased", "failed") if counts[name])
    return text + " This was a dry run." * dry_run

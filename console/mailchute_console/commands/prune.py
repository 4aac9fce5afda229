"""`mailchute prune`."""

import sys
from datetime import datetime
from typing import Any

import click

from mailchute import clock
from mailchute.stores.raw import Damaged
from mailchute.vocabulary import Status
from mailchute_console.context import open_stores, operator
from mailchute_console.erasures import confirm_erasing, erasing_options, show_erasures, show_runs
from mailchute_console.options import filter_of, mailbox_filters
from mailchute_console.output import remark
from mailchute_worker.operations import eraser
from mailchute_worker.operations.old_runs import count_old_runs, remove_old_runs


@click.command()
@click.option(
    "--older-than",
    "--before",
    "until",
    type=clock.parse_moment,
    metavar="WHEN",
    required=True,
    help="An age such as 90d or 7y, or a date (UTC) whose mail stays.",
)
@mailbox_filters
@click.option("--status", type=click.Choice([str(status) for status in Status]))
@erasing_options
def prune(until: datetime, dry_run: bool, yes: bool, as_json: bool, **filters: Any) -> None:
    """Erase old mail for good, with the documents that no remaining mail links to.

    Without --status, runs that finished by then go too.
    """
    if until > clock.now():
        raise click.UsageError(f"{clock.stamp(until)} is in the future. To erase all mail, pass --older-than 0d.")
    stores, damaged = open_stores(), set[str]()
    wanted = filter_of(stores, until=until, **filters)
    remark(f"This takes mail received before {clock.stamp(until)}.")
    if dry_run:
        show_erasures(eraser.plan_by_age(stores, wanted), as_json, dry_run=True)
        return show_runs("Would be removed", count_old_runs(stores.database, wanted))
    if not yes:
        confirm_erasing(eraser.plan_by_age(stores, wanted), count_old_runs(stores.database, wanted))
    show_erasures(eraser.prune(stores, wanted, operator(), damaged.add), as_json)
    show_runs("Removed", remove_old_runs(stores.database, wanted))
    for key in sorted(damaged):
        remark(str(Damaged(key)))
    sys.exit(1 if damaged else 0)

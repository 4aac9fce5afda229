"""`mailchute prune`."""

from datetime import datetime
from typing import Any

import click

from mailchute import clock
from mailchute.queries.listing import Filter
from mailchute.vocabulary import Status
from mailchute_console.context import open_stores, operator
from mailchute_console.erasures import confirm_erasing, erasing_options, show_erasures
from mailchute_worker.operations import eraser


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
@click.option("--mailbox", metavar="ORG/NAME", help="Default: every mailbox.")
@click.option("--org", type=lambda org: org.lower(), metavar="ORG")
@click.option("--status", type=click.Choice([str(status) for status in Status]))
@erasing_options
def prune(until: datetime, dry_run: bool, yes: bool, as_json: bool, **filters: Any) -> None:
    """Erase old mail for good, with the documents that no remaining mail links to."""
    if until > clock.now():
        raise click.UsageError(f"{clock.stamp(until)} is in the future. To erase all mail, pass --older-than 0d.")
    if "" in (value and value.strip() for value in filters.values()):  # as an unset shell variable leaves it
        raise click.UsageError("--mailbox or --org is empty. Leave it out to prune every mailbox.")
    stores, wanted = open_stores(), Filter(until=until, **filters)
    if dry_run:
        return show_erasures(eraser.plan_by_age(stores, wanted), as_json, dry_run=True)
    if not yes:
        confirm_erasing(eraser.plan_by_age(stores, wanted))
    return show_erasures(eraser.prune(stores, wanted, operator()), as_json)

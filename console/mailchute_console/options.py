"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from mailchute.clock import parse_moment
from mailchute.errors import NotFound
from mailchute.mailboxes.directory import list_mailboxes
from mailchute.queries.listing import Filter
from mailchute.stores import Stores
from mailchute.vocabulary import Reason, Status

Command = TypeVar("Command", bound=Callable[..., Any])
SHOWN_TO_PEOPLE = 50


def all_of(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def limit_for(limit: int | None, as_json: bool) -> int | None:
    return limit or (None if as_json else SHOWN_TO_PEOPLE)


def filter_of(stores: Stores, **filters: Any) -> Filter:
    """A mistyped organization would otherwise look like one without mail."""
    wanted = Filter(**filters)
    with stores.database.read() as connection:
        if wanted.org is not None and not list_mailboxes(connection, wanted.org):
            raise NotFound(f"The organization {wanted.org!r} has no mailbox. `mailchute mailbox list` shows them all.")
    return wanted


def _filled(value: str) -> str:
    """An unset shell variable must not widen a choice to everything."""
    if not value.strip():
        raise ValueError("it is empty. Give a value, or leave the option out")
    return value.strip()


limit_option = click.option(
    "--limit", type=click.IntRange(1), help=f"At most this many. Default: {SHOWN_TO_PEOPLE}, and all with --json."
)

# Each value is named after its field of `Filter`.
mailbox_filters = all_of(
    click.option("--mailbox", type=_filled, metavar="ORG/NAME", help="Default: every mailbox."),
    click.option("--org", type=lambda org: _filled(org).lower(), metavar="ORG"),
)
document_filters = all_of(
    mailbox_filters,
    click.option("--tag", type=_filled, metavar="TAG"),
    click.option(
        "--sender", type=_filled, metavar="WHO", help="An address, a domain or a word, in From or in the envelope."
    ),
    click.option("--since", type=parse_moment, metavar="WHEN", help="Received from then on: 2024-01-15 (UTC), or 7d."),
    click.option(
        "--until",
        type=lambda text: parse_moment(text, end_of_day=True),
        metavar="WHEN",
        help="Up to then, a whole day included.",
    ),
    click.option(
        "--text",
        "--search",
        "text",
        type=_filled,
        metavar="WORDS",
        help="Words in sender, subject, file names, body, ids or documents.",
    ),
)
mail_filters = all_of(
    document_filters,
    click.option("--status", type=click.Choice([str(status) for status in Status])),
    click.option("--reason", type=click.Choice([str(reason) for reason in Reason]), metavar="REASON"),
)

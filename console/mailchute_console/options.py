"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from mailchute.clock import parse_moment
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


limit_option = click.option(
    "--limit", type=click.IntRange(1), help=f"At most this many. Default: {SHOWN_TO_PEOPLE}, and all with --json."
)

# Each value is named after its field of `Filter`.
document_filters = all_of(
    click.option("--mailbox", metavar="ORG/NAME"),
    click.option("--org", type=lambda org: org.lower(), metavar="ORG"),
    click.option("--tag"),
    click.option("--sender", help="An address or a domain, in From or in the envelope."),
    click.option("--since", type=parse_moment, metavar="WHEN", help="Received from then on: 2024-01-15 (UTC), or 7d."),
    click.option(
        "--until",
        type=lambda text: parse_moment(text, end_of_day=True),
        metavar="WHEN",
        help="Up to then, a whole day included.",
    ),
    click.option("--text", "--search", "text", help="Words in sender, subject, file names, body, ids or documents."),
)
mail_filters = all_of(
    document_filters,
    click.option("--status", type=click.Choice([str(status) for status in Status])),
    click.option("--reason", type=click.Choice([str(reason) for reason in Reason]), metavar="REASON"),
)

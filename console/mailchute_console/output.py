"""Prints for people and for programs. Whatever a sender wrote stays text: it is never markup or a terminal escape."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from mailchute.text import one_line

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.text import Text

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")

_COLOURS = {"processed": "green", "document": "green", "active": "green", "held": "yellow", "paused": "yellow"}
_COLOURS |= {"failed": "red", "rejected": "red", "disabled": "red", "discarded": "dim", "skipped": "dim"}
_COLOURS |= {"duplicate": "cyan", "opened": "dim"}
_COLOURED = ("status", "verdict", "state")
_KEPT_WHOLE = ("id", "#", "mail", "document", "received", "size", "address", *_COLOURED)


def print_json(objects: Iterable[Mapping[str, Any]]) -> None:
    for each in objects:
        sys.stdout.write(json.dumps(each) + "\n")
    sys.stdout.flush()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "") -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(column.upper(), no_wrap=column in _KEPT_WHOLE, overflow="fold")
    for row in rows:
        table.add_row(*(_cell(value, column) for value, column in zip(row, columns, strict=True)))
    if table.row_count:
        _print(table)
    elif if_empty:
        click.echo(if_empty)


def print_fields(fields: Mapping[str, object]) -> None:
    """Leaves out those that are empty."""
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in fields.items():
        if value not in (None, "", [], ()):
            table.add_row(_cell(name, ""), _cell(value, name.lower()))
    _print(table)


def say(text: str) -> None:
    click.echo(one_line(text))


def remark(text: str) -> None:
    """Goes to standard error, so it never mixes with `--json`."""
    click.echo(one_line(text), err=True)


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console, hidden = Console(stderr=True), not sys.stderr.isatty()
    with Progress(
        *columns, console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()
    ) as progress:
        yield progress


def _cell(value: object, column: str) -> Text:
    from rich.text import Text

    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
    return Text(one_line(text), style=_COLOURS.get(text, "") if column in _COLOURED else "")


def _print(table: object) -> None:
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else 10_000)  # a pipe gets each row on one line
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()), color=console.is_terminal)

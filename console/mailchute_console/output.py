"""Prints for people and for programs. Whatever a sender wrote stays text: it is never markup or a terminal escape."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from mailchute.text import one_line

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress
    from rich.text import Text

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")

_COLOURS = {"processed": "green", "document": "green", "active": "green", "held": "yellow", "paused": "yellow"}
_COLOURS |= {"failed": "red", "rejected": "red", "disabled": "red", "discarded": "dim", "skipped": "dim"}
_COLOURS |= {"duplicate": "cyan", "opened": "dim"}
_COLOURED = ("status", "verdict", "state")
_MOVED_LAST = ("received", "created", "document", "docs", *_COLOURED)
_GAP = "  "


def print_json(objects: Iterable[Mapping[str, Any]]) -> None:
    for each in objects:
        sys.stdout.write(json.dumps(each) + "\n")
    sys.stdout.flush()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "") -> None:
    """Columns that a narrow terminal has no room for go below their row, so that no address is cut into pieces."""
    cells = [{column: _cell(value, column) for column, value in zip(columns, row, strict=True)} for row in rows]
    if cells:
        _print(*_table_lines(columns, cells))
    elif if_empty:
        click.echo(if_empty)


def print_fields(fields: Mapping[str, object]) -> None:
    """Leaves out those that are empty."""
    _print(_grid({name: _cell(value, name.lower()) for name, value in fields.items()}, "bold"))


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


def line_width() -> int:
    """A pipe gets each row on one line."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000


def _table_lines(columns: Sequence[str], rows: list[dict[str, Text]]) -> Iterator[RenderableType]:
    from rich.padding import Padding

    widths = _widths_that_fit(columns, rows)
    yield _line({column: _cell(column.upper(), "") for column in widths}, widths, "bold")
    for row in rows:
        yield _line(row, widths)
        if below := {column: cell for column, cell in row.items() if cell and column not in widths}:
            yield Padding.indent(_grid(below, "dim", min_width=max(len(c) for c in columns if c not in widths)), 3)


def _widths_that_fit(columns: Sequence[str], rows: list[dict[str, Text]]) -> dict[str, int]:
    widths = {column: max(len(column), *(row[column].cell_len for row in rows)) for column in columns}
    movable = sorted(columns[1:], key=lambda column: (column not in _MOVED_LAST, widths[column]))
    while movable and sum(widths.values()) + len(_GAP) * (len(widths) - 1) > line_width():
        del widths[movable.pop()]
    return widths


def _line(row: Mapping[str, Text], widths: Mapping[str, int], style: str = "") -> Text:
    from rich.text import Text

    padded = (row[column] + " " * (width - row[column].cell_len) for column, width in widths.items())
    return Text(_GAP, style=style).join(padded)


def _grid(fields: Mapping[str, Text], name_style: str, min_width: int = 0) -> RenderableType:
    from rich.table import Table

    table = Table.grid(padding=(0, len(_GAP)))
    table.add_column(style=name_style, no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in fields.items():
        if value:
            table.add_row(_cell(name, "") + " " * (min_width - len(name)), value)
    return table


def _cell(value: object, column: str) -> Text:
    from rich.text import Text

    if isinstance(value, bool):
        value = "yes" if value else "no"
    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
    return Text(one_line(text), style=_COLOURS.get(text, "") if column in _COLOURED else "")


def _print(*pieces: RenderableType) -> None:
    from rich.console import Console, Group

    console = Console(width=line_width())
    with console.capture() as captured:
        console.print(Group(*pieces))
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()), color=console.is_terminal)

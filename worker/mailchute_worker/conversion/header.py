"""Finds a table's header below any title, and gives every column a name of its own."""

import re
from collections import Counter

Record = list[str]

_VALUE = re.compile(r"[-+($€£ ]*\d[\d.,'/:\s-]*[)%$€£]?")
_YEAR = re.compile(r"(19|20)\d\d")


def header_position(records: list[Record]) -> int:
    """Records have at least one filled cell. In doubt the header is the earlier one, since that drops less."""
    width = _table_width(records)
    position = next((at for at, record in enumerate(records) if not _is_title(record, width)), 0)
    if holds_values(records[position]):  # Either columns are named by dates, or we have walked into the data.
        return next((at for at in range(position) if _filled(records[at]) > 1), position if width > 2 else 0)
    return position


def holds_values(record: Record) -> bool:
    """Whether it has an amount or a date, which a column's name rarely is."""
    return any(_VALUE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in record)


def column_names(header: Record, columns: list[int]) -> dict[int, str]:
    """An empty name becomes `column 3` and a repeated one `Amount (2)`, unless the header has that name too."""
    names: dict[int, str] = {}
    written, given, uses = set(header), set[str](), Counter[str]()
    for column in columns:
        own = header[column] if column < len(header) else ""
        name = stem = own or f"column {column + 1}"
        while name in given or (name != own and name in written):
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[column] = name
        given.add(name)
    return names


def _table_width(records: list[Record]) -> int:
    """The greatest that two records reach, so that one stray cell does not count."""
    return min(sorted(map(_extent, records))[-2:])


def _is_title(record: Record, width: int) -> bool:
    """A heading, or a line such as `Account:,123`."""
    filled = _filled(record)
    if _extent(record) >= width:
        return filled == 1 and width > 2
    return filled == 1 or (filled == 2 and width > 3) or record[0].endswith(":") or holds_values(record)


def _filled(record: Record) -> int:
    return sum(map(bool, record))


def _extent(record: Record) -> int:
    return max(at for at, cell in enumerate(record, 1) if cell)

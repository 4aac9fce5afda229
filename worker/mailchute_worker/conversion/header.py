"""Finds a table's header below any title, and gives every column a name of its own."""

import re
from collections import Counter

Record = list[str]

_VALUE = re.compile(r"[-+($€£ ]*\d[\d.,'/:\s-]*[)%$€£]?")
_YEAR = re.compile(r"(19|20)\d\d")


def header_position(records: list[Record], set_apart: set[int]) -> int:
    """Records have at least one filled cell. In doubt the header is the earlier one, since that drops less.

    `set_apart` has the positions of those that the file's layout parts from the next.
    """
    width = _table_width(records)
    position = next((at for at, record in enumerate(records) if not _is_title(record, width)), 0)
    if _filled(records[position]) == 2:
        position = _header_below_pair(records, position, width, set_apart) or position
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
    return filled == 1 or record[0].endswith(":") or holds_values(record)


def _header_below_pair(records: list[Record], pair: int, width: int, set_apart: set[int]) -> int | None:
    """Two cells may be a header, or a title such as `Statement,ACME Ltd`. It takes two signs to call them a title."""
    later = (at for at in range(pair + 1, len(records)) if _filled(records[at]) >= min(width, 3))
    if (at := next(later, None)) is None or holds_values(records[at]):
        return None
    if any(_extent(record) >= width for record in records[pair + 1 : at]):
        return None
    is_wider = _extent(records[at]) > _extent(records[pair])
    names_values = any(map(holds_values, records[at + 1 : at + 2]))
    return at if is_wider + names_values + (at - 1 in set_apart) >= 2 else None


def _filled(record: Record) -> int:
    return sum(map(bool, record))


def _extent(record: Record) -> int:
    return max(at for at, cell in enumerate(record, 1) if cell)

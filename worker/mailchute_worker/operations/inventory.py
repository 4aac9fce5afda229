"""Listings of any length in constant memory: one that can be sorted and struck off, and batches of a stream."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal, Self, TypeVar

from sqlalchemy import Column, Row, Select

from mailchute.stores.database import Database
from mailchute.stores.objects import Listed

Item = TypeVar("Item")
_PAGE = 1000


class Inventory:
    """Kept in a nameless SQLite file, which only reaches the disk once it outgrows its cache."""

    def __init__(self, listed: Iterable[Listed] = ()) -> None:
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE listed (key TEXT PRIMARY KEY, size INTEGER, stored_at REAL) WITHOUT ROWID")
        rows = ((item.key, item.size, item.stored_at.timestamp()) for item in listed)
        self._file.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?, ?)", rows)

    def add(self, key: str) -> bool:
        """False if it was there already."""
        return self._file.execute("INSERT OR IGNORE INTO listed VALUES (?, 0, 0)", [key]).rowcount == 1

    def strike(self, key: str) -> int | None:
        """Takes a key off the list. Gives its size, or None if it was not there."""
        found = self._file.execute("SELECT size FROM listed WHERE key = ?", [key]).fetchone()
        self._file.execute("DELETE FROM listed WHERE key = ?", [key])
        return found[0] if found else None

    def by(self, order: Literal["key", "stored_at"]) -> Iterator[Listed]:
        for key, size, stored_at in self._file.execute(f"SELECT * FROM listed ORDER BY {order}, key"):
            yield Listed(key, size, datetime.fromtimestamp(stored_at, UTC))

    def __contains__(self, key: str) -> bool:
        return self._file.execute("SELECT 1 FROM listed WHERE key = ?", [key]).fetchone() is not None

    def __len__(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM listed").fetchone()[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


def batches(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def rows_by(
    database: Database, query: Select[*tuple[Any, ...]], key: Column[str], after: str = ""
) -> Iterator[Row[*tuple[Any, ...]]]:
    """In the order of a unique column, holding no connection between pages."""
    while True:
        with database.read() as connection:
            page = connection.execute(query.where(key > after).order_by(key).limit(_PAGE)).all()
        yield from page
        if len(page) < _PAGE:
            return
        after = page[-1]._mapping[key]

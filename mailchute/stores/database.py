"""The records, in PostgreSQL or SQLite.

`read()` lends a connection on which each statement stands alone, and `write()` one transaction.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module

from sqlalchemy import Connection, Insert, Table, exc, func, select

from mailchute import migrations
from mailchute.errors import Unavailable
from mailchute.stores.engines import open_postgresql, open_sqlite

_PAST_A_LIMIT = "54"  # the class of SQLSTATE that psycopg calls operational, although waiting does not help


class Database:
    def __init__(self, url: str, timeout: int) -> None:
        self.is_sqlite = url.startswith("sqlite")
        self.name = "SQLite" if self.is_sqlite else "PostgreSQL"
        self._engine = open_sqlite(url, timeout) if self.is_sqlite else open_postgresql(url, timeout)
        # SQLite has one writer, and its own way of waiting is to sleep and try again.
        self._one_writer: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()
        self._schema_is_current = False

    def read(self) -> AbstractContextManager[Connection]:
        self._require_current_schema()
        return self._connect()

    def write(self) -> AbstractContextManager[Connection]:
        self._require_current_schema()
        return self._transaction()

    def migrate(self) -> str | None:
        """Returns the version that it started from."""
        with self._transaction() as connection:
            take_lock(connection, "migrate")
            version = migrations.schema_version(connection)
            if version is not None and version > migrations.HEAD:
                raise Unavailable(self.name, f"its schema {version} is from a later release; upgrade mailchute")
            if version != migrations.HEAD:
                migrations.upgrade(connection)
        return version

    def check(self) -> None:
        """Raises `Unavailable` unless it takes writes, which a standby does not."""
        with self.read() as connection:
            connection.exec_driver_sql("DELETE FROM tasks WHERE false")

    def close(self) -> None:
        self._engine.dispose()

    def _require_current_schema(self) -> None:
        if self._schema_is_current:
            return
        with self._connect() as connection:
            version = migrations.schema_version(connection)
        if version != migrations.HEAD:
            if not self.is_sqlite:
                found = f"its schema is {version or 'missing'}, and this release needs {migrations.HEAD}"
                raise Unavailable(self.name, f"{found}. Run `mailchute migrate`.")
            self.migrate()
        self._schema_is_current = True

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._one_writer, self._connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            yield connection
            connection.commit()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise Unavailable(self.name, "all connections are busy") from error
        except exc.DBAPIError as error:
            if _is_outage(error):
                raise Unavailable(self.name, error.orig) from error
            raise


def insert_new(connection: Connection, table: Table, returning: str | None = None) -> Insert:
    """An insert that passes over rows whose key is taken. It can return one column of the rows that it made."""
    return _insert_new(connection.dialect.name, table, returning)


def take_lock(connection: Connection, name: str) -> None:
    """Waits for every other transaction that took this name. SQLite's transactions take turns anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(f"mailchute {name}", 0))))


@cache
def _insert_new(dialect: str, table: Table, returning: str | None) -> Insert:
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    statement = statement.execution_options(preserve_rowcount=True)
    return statement.returning(table.c[returning]) if returning else statement


def _is_outage(error: exc.DBAPIError) -> bool:
    state = getattr(error.orig, "sqlstate", None) or ""
    is_refusal = state == "42501" or type(error) is exc.DatabaseError  # no privilege; not a database file
    is_down = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError)
    return is_refusal or (is_down and not state.startswith(_PAST_A_LIMIT))

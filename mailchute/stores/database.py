"""The records, in PostgreSQL or SQLite.

`read()` lends a connection on which each statement stands alone, and `write()` one transaction.
"""

import select
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, exc, func, make_url
from sqlalchemy import select as sql_select

from mailchute import migrations
from mailchute.errors import Unavailable

_PAST_A_LIMIT = "54"  # the class of SQLSTATE that psycopg calls operational, although waiting does not help


class Database:
    def __init__(self, url: str, timeout: int) -> None:
        self.is_sqlite = url.startswith("sqlite")
        self.name = "SQLite" if self.is_sqlite else "PostgreSQL"
        self._engine = _open_sqlite(url, timeout) if self.is_sqlite else _open_postgresql(url, timeout)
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
        connection.execute(sql_select(func.pg_advisory_xact_lock(func.hashtextextended(f"mailchute {name}", 0))))


@cache
def _insert_new(dialect: str, table: Table, returning: str | None) -> Insert:
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    return statement.returning(table.c[returning]) if returning else statement


def _is_outage(error: exc.DBAPIError) -> bool:
    state = getattr(error.orig, "sqlstate", None) or ""
    is_refusal = state == "42501" or type(error) is exc.DatabaseError  # no privilege; not a database file
    is_down = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError)
    return is_refusal or (is_down and not state.startswith(_PAST_A_LIMIT))


def _open(url: URL, timeout: int, /, **connect_args: object) -> Engine:
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,  # keeps mail out of error messages
        pool_size=10,
        max_overflow=20,
        pool_timeout=timeout,
        pool_use_lifo=True,
        connect_args=connect_args,
    )


def _open_sqlite(url: str, timeout: int) -> Engine:
    def prepare(connection: sqlite3.Connection, _record: object) -> None:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")

    engine = _open(URL.create("sqlite", database=url.removeprefix("sqlite:///")), timeout, timeout=timeout)
    event.listen(engine, "connect", prepare)
    return engine


def _open_postgresql(url: str, timeout: int) -> Engine:
    def drop_if_closed(connection: Any, *_: object) -> None:
        # An idle connection has nothing to read, unless the server hung up. Unlike a ping, this costs no round trip.
        poller = select.poll()
        poller.register(connection.fileno(), select.POLLIN)
        if poller.poll(0):
            raise exc.DisconnectionError

    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = _open(address, timeout, connect_timeout=timeout, keepalives_idle=timeout, tcp_user_timeout=timeout * 3000)
    event.listen(engine, "checkout", drop_if_closed)
    return engine

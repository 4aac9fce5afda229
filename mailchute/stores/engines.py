"""How each database is connected to."""

import fcntl
import select
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url


def open_sqlite(url: str, timeout: int) -> Engine:
    path = url.removeprefix("sqlite:///")

    def prepare(connection: sqlite3.Connection, _record: object) -> None:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # Of two that switch a new database at once, SQLite fails one instead of letting it wait.
            with Path(f"{path}.lock").open("w") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)
                connection.executescript("PRAGMA journal_mode = WAL")

    engine = _open(URL.create("sqlite", database=path), timeout, timeout=timeout)
    event.listen(engine, "connect", prepare)
    return engine


def open_postgresql(url: str, timeout: int) -> Engine:
    def prepare(connection: Any, _record: object) -> None:
        connection.execute("SET work_mem = '32MB'")  # with less, a search for common words rereads whole pages

    def drop_if_closed(connection: Any, *_: object) -> None:
        # An idle connection has nothing to read, unless the server hung up. Unlike a ping, this costs no round trip.
        poller = select.poll()
        poller.register(connection.fileno(), select.POLLIN)
        if poller.poll(0):
            raise exc.DisconnectionError

    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = _open(address, timeout, connect_timeout=timeout, keepalives_idle=timeout, tcp_user_timeout=timeout * 3000)
    event.listen(engine, "connect", prepare)
    event.listen(engine, "checkout", drop_if_closed)
    return engine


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

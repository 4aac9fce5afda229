"""A private PostgreSQL, with fsync on."""

import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg

from stack.machine import IS_ROOT, LOOPBACK, StackError, find_program, reserve_port
from stack.service import Service


class Postgres(Service):
    user = "nobody" if IS_ROOT else ""  # it refuses to run as root
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave

    def __init__(self) -> None:
        newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(find_program("initdb", *newest_first)).resolve().parent
        super().__init__("postgres")
        self.port = reserve_port()
        self._password = secrets.token_hex(8)
        self._data = self.folder / "home" / "data"
        self._create_cluster()

    def command(self) -> list[str]:
        return [
            *(str(self._programs / "postgres"), "-D", str(self._data), "-h", LOOPBACK, "-p", str(self.port)),
            "--unix_socket_directories=",
            "--max_connections=200",
            "--dynamic_shared_memory_type=mmap",  # in the data folder, so a kill leaves nothing in /dev/shm
        ]

    def is_ready(self) -> bool:
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://mailchute:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def create_database(self, template: str | None = None) -> str:
        """The URL of a new database: empty, or a copy of the one at the URL `template`."""
        name = f"mailchute_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {_name_in(template or 'template1')}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self.execute(f"DROP DATABASE IF EXISTS {_name_in(url)} WITH (FORCE)")

    def execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True, connect_timeout=10) as connection:
            connection.execute(statement.encode())

    def _create_cluster(self) -> None:
        home = self._data.parent
        home.mkdir(0o700)
        (home / "password").write_text(self._password)
        if self.user:
            shutil.chown(home, self.user)
            shutil.chown(home / "password", self.user)
        options = ["--username=mailchute", "--pwfile=password", "--auth=password", "--locale=C.UTF-8", "--no-sync"]
        done = subprocess.run(
            [self._programs / "initdb", *options, self._data],
            user=self.user or None,
            cwd=home,
            env=self.environment(),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise StackError(f"initdb failed:\n{done.stderr}")


def _name_in(url: str) -> str:
    return url.rpartition("/")[2]

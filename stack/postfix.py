"""A private Postfix on mailchute's own configuration. Only its folders differ, and it sends nothing outward."""

import contextlib
import json
import os
import smtplib
import subprocess
import time
from typing import Any

import psutil

from stack.machine import AS_ROOT, LOOPBACK, StackError, find_program, reserve_port, wait_until
from stack.service import Service


class Postfix(Service):
    """Write the product's files into `config_dir`, call `make_private`, and start it."""

    needs_root = True

    def __init__(self) -> None:
        self._programs = {name: find_program(name, "/usr/sbin") for name in ("postfix", "postconf", "postqueue")}
        super().__init__("postfix")
        self.port = reserve_port()
        self.config_dir = self.folder / "etc"
        for folder in (self.config_dir, self.folder / "queue"):
            folder.mkdir()
            folder.chmod(0o755)

    def command(self) -> list[str]:
        return [self._programs["postfix"], "-c", str(self.config_dir), "start-fg"]

    def is_ready(self) -> bool:
        # A connection would count towards the rate limit.
        with self.log_file.open("rb") as log:
            log.seek(self._log_start)
            return b"daemon started" in log.read()

    def make_private(self) -> None:
        self.set(
            queue_directory=self.folder / "queue",
            data_directory=self.folder / "data",
            inet_interfaces=LOOPBACK,
            inet_protocols="ipv4",
            default_transport="discard:outward",
            relay_transport="discard:outward",
        )

    def set(self, **parameters: object) -> None:
        """Edits main.cf, for the next start."""
        self._backdate_files()
        edits = [f"{name}={value}" for name, value in parameters.items()]
        subprocess.run([self._programs["postconf"], "-c", self.config_dir, "-e", *edits], check=True, timeout=60)
        self._backdate_files()

    def connect(self, client_address: str = LOOPBACK) -> smtplib.SMTP:
        """Any address in 127.0.0.0/8 can be the client's."""
        return smtplib.SMTP(LOOPBACK, self.port, "client.example", timeout=60, source_address=(client_address, 0))

    def queue(self) -> list[dict[str, Any]]:
        """The mail that Postfix holds, as `postqueue -j` lists it."""
        return [json.loads(line) for line in self._postqueue("-j").splitlines()]

    def flush(self) -> None:
        """Tries all deferred mail now."""
        self._postqueue("-f")

    def wait_until_empty(self, timeout: float = 60) -> None:
        """Flushes whatever is deferred until all is delivered."""

        def is_empty() -> bool:
            queue = self.queue()
            if queue and all(mail["queue_name"] == "deferred" for mail in queue):
                self.flush()
                time.sleep(0.2)  # the pace of retries while a service comes back
            return not queue

        try:
            wait_until(is_empty, "Postfix's queue to empty", timeout)
        except TimeoutError:
            raise StackError(f"Postfix still holds {self.queue()[:3]}. Its log ends:\n{self.log[-3000:]}") from None

    def stop(self, timeout: float = 60) -> None:
        for pid in self.pids:  # `postfix start-fg` is a script that would not pass the signal on
            with contextlib.suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).name() == "master":
                    self.pid = pid
                    break
        super().stop(timeout)

    def _launch(self) -> None:
        self.log_file.touch()
        self.log_file.chmod(0o666)  # as entrypoint.sh does, and for its reason
        self._log_start = self.log_file.stat().st_size
        super()._launch()

    def _postqueue(self, option: str) -> bytes:
        command = [*AS_ROOT, self._programs["postqueue"], "-c", str(self.config_dir), option]
        return subprocess.check_output(command, timeout=60)

    def _backdate_files(self) -> None:
        """Every Postfix program waits while a configuration file is less than a second or two old."""
        for path in self.config_dir.iterdir():
            path.chmod(0o644)
            os.utime(path, (path.stat().st_atime, path.stat().st_mtime - 10))

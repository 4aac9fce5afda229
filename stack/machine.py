"""What a private service needs from the machine: its program, ports, a folder, and sometimes root."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
IS_ROOT = os.geteuid() == 0
AS_ROOT = [] if IS_ROOT else ["sudo"]
# Below the kernel's ephemeral range, so that no client is given the port of a service that is stopped for a while.
PORTS = range(10000, 32000)


class StackError(Exception):
    """Part of the stack did not do as asked. The message ends with its log."""


class MissingProgram(StackError):
    """A service's program is not installed."""


def find_program(name: str, *folders: Path | str) -> str:
    """The program in the first of the folders that has it, else on PATH."""
    if found := shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()])):
        return found
    raise MissingProgram(f"{name} is not installed. scripts/test and scripts/stack install it.")


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Polls for the first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what}.")
        time.sleep(0.03)
    return value


def url_answers(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10).close()
    except OSError:
        return False
    return True


def reserve_port() -> int:
    """A free loopback port that no other stack takes while this process lives."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        with socket.socket(socket.AF_UNIX) as claim, socket.socket() as probe:
            try:
                claim.bind(f"\0mailchute-stack-port-{port}")
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
            claim.detach()
            return port


class ScratchFolder:
    """A folder that other users may enter. It is removed on `remove()`, or soon after this process dies."""

    def __init__(self, name: str, *, needs_root: bool = False) -> None:
        # Not TMPDIR, which may be private to this user or too long for a socket's path.
        self.path = Path(tempfile.mkdtemp(prefix=f"mailchute-{name}-", dir="/tmp"))
        self.path.chmod(0o755)
        script = 'trap "" INT HUP TERM; read -r _ || sleep 2; rm -rf "$0"'
        self._janitor = subprocess.Popen(
            [*(AS_ROOT if needs_root else []), "sh", "-c", script, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=IS_ROOT or not needs_root,  # sudo knows its user by the terminal
        )

    def remove(self) -> None:
        if self._janitor.returncode is None:
            self._janitor.communicate(b"now\n", timeout=120)

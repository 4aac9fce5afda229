"""A process tree that can be stopped, killed, frozen and started again on the same port and data."""

import contextlib
import os
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import psutil

from stack.machine import AS_ROOT, ScratchFolder, StackError, wait_until

KEEPER = Path(__file__).with_name("keeper.py")


class Service(ABC):
    """`with` starts it and removes it afterwards. `start`, `stop` and `kill` do nothing where nothing is to do."""

    user = ""  # who root runs it as
    needs_root = False
    stop_signal = signal.SIGTERM

    def __init__(self, name: str) -> None:
        self.name = name
        self._scratch = ScratchFolder(name, needs_root=self.needs_root)
        self.folder = self._scratch.path
        self.log_file = self.folder / "log"
        self._as_owner = AS_ROOT if self.needs_root else []
        self._keeper: subprocess.Popen[bytes] | None = None
        self._keeper_pid = self.pid = 0

    @abstractmethod
    def command(self) -> list[str]:
        """What runs it in the foreground."""

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether it serves."""

    def environment(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}

    @property
    def is_running(self) -> bool:
        return self._keeper is not None and self._keeper.poll() is None

    @property
    def exit_status(self) -> int | None:
        """As a shell gives it: 128 plus the number of a fatal signal."""
        return self._keeper.poll() if self._keeper else None

    @property
    def pids(self) -> list[int]:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.is_running:
                return [child.pid for child in psutil.Process(self._keeper_pid).children(recursive=True)]
        return []

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def start(self, *, wait: bool = True) -> None:
        if not self.is_running:
            self._launch()
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self, timeout: float = 120) -> None:
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not self.is_running or self.is_ready(), self.name, timeout)
            if self.is_running:
                return
        raise StackError(f"{self.name} did not start. Its log ends:\n{self.log[-4000:]}")

    def stop(self, timeout: float = 60) -> None:
        """Asks it to shut down, and waits."""
        if self.is_running:
            self.thaw()
            self._signal(self.stop_signal, [self.pid])
            self._wait_for_exit(timeout)

    def kill(self) -> None:
        """SIGKILL for every process of it."""
        self._signal(signal.SIGKILL, self.pids)
        self._wait_for_exit(60)

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        """Connections stay open and nothing answers."""
        frozen: set[int] = set()
        while awake := set(self.pids) - frozen:
            self._signal(signal.SIGSTOP, sorted(awake))
            frozen |= awake

    def thaw(self) -> None:
        self._signal(signal.SIGCONT, self.pids)

    def remove(self) -> None:
        self._wait_for_exit(60, let_go=True)
        self._scratch.remove()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.remove()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def _launch(self) -> None:
        self._wait_for_exit(0)
        with self.log_file.open("ab") as log:
            self._keeper = subprocess.Popen(
                [*self._as_owner, sys.executable, "-I", "-S", KEEPER, self.user, *self.command()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
                env=self.environment(),
            )
        assert self._keeper.stdout
        with self._keeper.stdout as output:
            self._keeper_pid, self.pid = map(int, output.readline().split() or (0, 0))
        if not self.pid:
            raise StackError(f"{self.name} could not be run:\n{self.log[-4000:]}")

    def _wait_for_exit(self, timeout: float, *, let_go: bool = False) -> None:
        if self._keeper and self._keeper.stdin:
            if let_go:
                self._keeper.stdin.close()  # the keeper kills it
            self._keeper.wait(timeout)
            self._keeper.stdin.close()

    def _signal(self, number: signal.Signals, pids: list[int]) -> None:
        if pids:  # kill(1) goes on past a process that has just ended
            script = f'kill -{number:d} "$@" 2>/dev/null'
            subprocess.run([*self._as_owner, "sh", "-c", script, "kill", *map(str, pids)], check=False)

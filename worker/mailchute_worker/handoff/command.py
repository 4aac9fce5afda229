"""Runs a target that is a program: no shell, JSON on standard input, none of the worker's secrets.

Any exit status but 0 is `TryAgain`. The program's standard error is the worker's.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

from mailchute_worker.running.work import TryAgain

_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR")
_END_THE_GROUP_WHEN_INPUT_CLOSES = "import os; os.read(0, 1); os.killpg(0, 9)"


def run_command(command: Sequence[str], body: IO[bytes], variables: Mapping[str, str], seconds: float) -> None:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | dict(variables)
    try:
        with _process_group() as group:
            status = subprocess.call(
                command, stdin=body, stdout=subprocess.DEVNULL, env=environment, process_group=group, timeout=seconds
            )
    except subprocess.TimeoutExpired:
        raise TryAgain(f"The command was ended after {seconds:g} s (MAILCHUTE_COMMAND_TIMEOUT_SECONDS).") from None
    except OSError as error:
        raise TryAgain(f"The command could not start: {error.strerror}.") from None
    if status:
        how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        raise TryAgain(f"The command {how}. The worker's log has its standard error.")


@contextmanager
def _process_group() -> Iterator[int]:
    """Its processes end with the block, or with the worker, so that no attempt runs beside the next."""
    leader = [sys.executable, "-I", "-S", "-c", _END_THE_GROUP_WHEN_INPUT_CLOSES]
    with subprocess.Popen(leader, stdin=subprocess.PIPE, env=_library_path(), process_group=0) as keeper:
        yield keeper.pid


def _library_path() -> dict[str, str]:
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}

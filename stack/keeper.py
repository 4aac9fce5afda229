"""Runs one command, and sees to it that nothing the command started outlives it or the keeper's owner.

    python -I -S keeper.py USER COMMAND...

USER may be empty. The keeper prints its own and the command's process id, sends the command's output to standard
error, and exits with the command's status. It kills everything when standard input ends: the owner has died.
"""

import contextlib
import ctypes
import os
import pwd
import signal
import subprocess
import sys
import threading
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def main(user: str, *command: str) -> int:
    with contextlib.suppress(PermissionError):  # already a group leader under sudo
        os.setsid()  # Ctrl-C is for the owner, who stops things in order
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # orphans and daemons become our children
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        user=user or None,
        group=pwd.getpwnam(user).pw_gid if user else None,
        extra_groups=[] if user else None,
    )
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):  # passed on by sudo, as when its terminal closes
        signal.signal(number, lambda *_: _kill(child.pid))
    print(os.getpid(), child.pid, flush=True)
    threading.Thread(target=_kill_when_input_ends, args=(child.pid,), daemon=True).start()
    status = _reap_until(child.pid)
    _kill_orphans()
    return status if status >= 0 else 128 - status


def _kill_when_input_ends(pid: int) -> None:
    os.read(0, 1)
    _kill(pid)


def _kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def _reap_until(pid: int) -> int:
    while (ended := os.wait())[0] != pid:
        pass
    return os.waitstatus_to_exitcode(ended[1])


def _kill_orphans() -> None:
    while orphans := _children():
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _children() -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(stat.parent.name))
    return children


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Asks the Postfix of this machine, through its own commands. Whatever fails raises `Unavailable`."""

import json
import os
import re
import select
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mailchute.deadline import PATIENCE_SECONDS
from mailchute.errors import Unavailable


@dataclass(frozen=True, slots=True)
class Queued:
    queue_id: str
    is_deferred: bool
    arrived_at: datetime
    sender: str
    recipient: str
    reason: str


@dataclass(frozen=True, slots=True)
class Postfix:
    config_dir: Path

    @property
    def serves_mailchute(self) -> bool:
        """Many machines have a Postfix that only sends cron's mail."""
        try:
            return bool(re.search(rb"(?m)^mailchute", (self.config_dir / "master.cf").read_bytes()))
        except OSError:
            return False

    def parameters(self) -> dict[str, str]:
        """All of main.cf, with its defaults and every `$name` expanded."""
        lines = (line.partition("=") for line in self._postconf("-x").splitlines())
        return {name.strip(): value.strip() for name, _, value in lines}

    def service(self, name: str) -> list[str]:
        """The words of its entry in master.cf."""
        return self._postconf("-M", f"{name}/unix").split()

    def queue(self) -> Iterator[Queued]:
        with subprocess.Popen(self._command("postqueue", "-j"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            assert run.stdout and run.stderr
            if not select.select([run.stdout], [], [], PATIENCE_SECONDS)[0]:
                run.kill()
                raise Unavailable("Postfix", f"postqueue gave no answer in {PATIENCE_SECONDS} s")
            yield from (_queued(json.loads(line.decode(errors="replace"), strict=False)) for line in run.stdout)
            if run.wait():
                raise Unavailable("Postfix", _last_line(run.stderr.read()))

    def _postconf(self, *arguments: str) -> str:
        done = subprocess.run(self._command("postconf", *arguments), capture_output=True, check=False)
        if done.returncode:
            raise Unavailable("Postfix", _last_line(done.stderr))
        return done.stdout.decode(errors="replace")

    def _command(self, name: str, *arguments: str) -> list[str]:
        if not (program := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))):
            raise Unavailable("Postfix", f"its command {name} is not installed")
        return [program, "-c", str(self.config_dir), *arguments]


def _queued(entry: dict[str, Any]) -> Queued:
    """postqueue(1) describes the members, under JSON OBJECT FORMAT."""
    first: dict[str, str] = next(iter(entry["recipients"]), {})
    is_deferred = entry["queue_name"] == "deferred" or "delay_reason" in first  # also while it is tried again
    arrived_at = datetime.fromtimestamp(entry["arrival_time"], UTC)
    sender, recipient, reason = entry["sender"], first.get("address", ""), first.get("delay_reason", "")
    return Queued(entry["queue_id"], is_deferred, arrived_at, sender, recipient, reason)


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2] or "its command failed"

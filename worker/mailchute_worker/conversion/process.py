"""One converter process as the worker sees it: started on need, replaced after a fault, judged by how it ended.

One thread at a time may call `convert`. Any thread may call `close`.
"""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from mailchute.errors import Unavailable
from mailchute.text import byte_size
from mailchute_worker.conversion.channel import receive, send
from mailchute_worker.conversion.confinement import STOP_SIGNALS, bare_environment
from mailchute_worker.conversion.model import Answer, Reader

if TYPE_CHECKING:
    from mailchute.settings import Settings

_SERVICE = "The converter"
_LOAD_SECONDS = 600  # Loading may download models, and is not counted against a file.


class ConverterProcess:
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._closed = False
        self._child: _Child | None = None

    def convert(self, reader: Reader, file_format: str, content: bytes) -> Answer:
        child = self._child_with(reader)
        try:
            answer = child.ask(f"{reader} {file_format}", content, self._settings.convert_timeout_seconds)
        except OSError as fault:
            return {"error": self._blame_file(child, timed_out=isinstance(fault, TimeoutError))}
        if answer.get("out_of_memory"):
            child.end()
            return {"error": f"Converting the file ran out of memory. {self._memory_advice()}"}
        return answer

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                self._child.end()

    def _child_with(self, reader: Reader) -> "_Child":
        try:
            child = self._living_child()
        except OSError as fault:
            raise Unavailable(_SERVICE, fault) from fault
        if reader not in child.readers and (complaint := child.load(reader)):
            child.end()
            self._refuse_if_closed()
            limit = byte_size(self._settings.convert_memory_bytes)
            raise Unavailable(_SERVICE, f"it could not start, with a memory limit of {limit}: {complaint}")
        return child

    def _living_child(self) -> "_Child":
        with self._lock:
            self._refuse_if_closed()
            if self._child is None or self._child.process.poll() is not None:
                if self._child:
                    self._child.end()
                self._child = _Child(self._settings)
            return self._child

    def _blame_file(self, child: "_Child", timed_out: bool) -> str:
        status = child.end()
        self._refuse_if_closed()
        if -status in STOP_SIGNALS:
            raise Unavailable(_SERVICE, f"it was stopped by {signal.Signals(-status).name}")
        if timed_out:
            return (
                f"Converting the file took longer than {self._settings.convert_timeout_seconds:g} s. "
                "Ask the sender for a smaller file, or raise MAILCHUTE_CONVERT_TIMEOUT_SECONDS."
            )
        # Native code aborts when it is refused memory, which looks like any other crash.
        return f"The converter crashed: the file is damaged or needs more memory. {self._memory_advice()}"

    def _memory_advice(self) -> str:
        limit = byte_size(self._settings.convert_memory_bytes)
        return f"Ask the sender for a smaller file, or raise MAILCHUTE_CONVERT_MEMORY_BYTES from {limit}."

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Unavailable(_SERVICE, "it was closed")


class _Child:
    def __init__(self, settings: "Settings") -> None:
        self.readers: set[Reader] = set()
        self._channel, theirs = socket.socketpair()
        module = f"{__package__}.child"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), str(settings.convert_memory_bytes)],
                stdin=subprocess.PIPE,  # never written to: its closing tells the child that we are gone
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # parsers quote the sender's text there
                pass_fds=[theirs.fileno()],
                env=bare_environment(settings.convert_models),
            )

    def load(self, reader: Reader) -> str | None:
        """Has the child import a reader, and returns what went wrong."""
        try:
            complaint = self.ask(f"load {reader}", b"", _LOAD_SECONDS).get("error")
        except OSError as fault:
            return f"{fault} (exit status {self.end()})"
        self.readers.add(reader)
        return complaint

    def ask(self, request: str, content: bytes, seconds: float) -> Answer:
        deadline = time.monotonic() + seconds
        try:
            send(self._channel, request.encode(), deadline)
            send(self._channel, content, deadline)
            answer: Answer = json.loads(receive(self._channel, deadline))
        except BaseException:
            self.end()  # or its late answer would be taken for the next file's
            raise
        return answer

    def end(self) -> int:
        """Returns the exit status: a child that was already dying keeps its own."""
        self.process.kill()
        status = self.process.wait()
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)  # wakes a thread that waits on it
        self._channel.close()
        if self.process.stdin:
            self.process.stdin.close()
        return status

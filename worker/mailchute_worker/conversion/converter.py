"""Shares a few warm converter processes among a worker's threads.

A file's fault comes back as `Conversion.error`. `Unavailable` means that the file was not to blame: try it again.
"""

from queue import LifoQueue
from typing import TYPE_CHECKING

from mailchute.errors import BadInput
from mailchute_worker.conversion.model import Answer, Conversion, Reader
from mailchute_worker.conversion.process import ConverterProcess
from mailchute_worker.conversion.routing import route, why_not_installed

if TYPE_CHECKING:
    from mailchute.settings import Settings


class Converter:
    def __init__(self, settings: "Settings") -> None:
        self._use_models = settings.convert_models
        self._limits = f"{settings.convert_timeout_seconds} {settings.convert_memory_bytes}"
        self._processes = [ConverterProcess(settings) for _ in range(settings.convert_processes)]
        self._idle: LifoQueue[ConverterProcess] = LifoQueue()  # the last one used is the warm one
        for process in self._processes:
            self._idle.put(process)

    def convert(self, content: bytes, name: str, content_type: str) -> Conversion:
        """Safe to call from any thread. Waits while every process is busy."""
        try:
            reader, file_format = route(content, name, content_type, self._use_models)
        except BadInput as refusal:
            return Conversion("none", error=str(refusal))
        answer = self._ask(reader, file_format, content)
        if answer.get("has_scans") and self._use_models:
            answer = self._with_scans_read(answer, file_format, content)
        engine = "tabular" if reader == "tabular" else "docling"
        return Conversion(engine, answer.get("markdown"), answer.get("rows"), answer.get("error"))

    def method(self, content: bytes, name: str, content_type: str) -> str:
        """All that decides a result, besides the bytes. Where it is the same, converting again gives nothing new."""
        try:
            reader, file_format = route(content, name, content_type, self._use_models)
        except BadInput as refusal:
            return str(refusal)
        return f"{reader} {file_format} {self._use_models} {self._limits} {why_not_installed(reader)}"

    def close(self) -> None:
        """Ends the processes at once. Conversions under way, and later ones that need a process, are `Unavailable`."""
        for process in self._processes:
            process.close()

    def _with_scans_read(self, plain: Answer, file_format: str, content: bytes) -> Answer:
        recognized = self._ask("models", file_format, content)
        return plain if "error" in recognized and "markdown" in plain else recognized

    def _ask(self, reader: Reader, file_format: str, content: bytes) -> Answer:
        if missing := why_not_installed(reader):
            return {"error": missing}
        process = self._idle.get()
        try:
            return process.convert(reader, file_format, content)
        finally:
            self._idle.put(process)

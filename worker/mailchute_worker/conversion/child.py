"""The converter process. It answers `load READER`, and `READER FORMAT` with a file, until the worker goes."""

import json
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from mailchute.errors import BadInput
from mailchute.text import one_line
from mailchute_worker.conversion.channel import receive, send
from mailchute_worker.conversion.confinement import confine_this_process
from mailchute_worker.conversion.model import MAX_OUTPUT_BYTES, Answer, OutputTooBig

Read = Callable[[bytes, str], Answer]


def main(descriptor: int, memory_bytes: int) -> None:
    confine_this_process(memory_bytes)
    readers: dict[str, Read] = {}
    with socket.socket(fileno=descriptor) as channel, suppress(ConnectionError):
        while True:
            (verb, subject), content = receive(channel).decode().split(), receive(channel)
            send(channel, _load(subject, readers) if verb == "load" else _convert(readers[verb], content, subject))


def _load(reader: str, readers: dict[str, Read]) -> bytes:
    try:
        readers[reader] = _import(reader)
    except Exception as fault:
        return _encode({"error": _summary(f"{type(fault).__name__} {fault}")})
    return _encode({})


def _import(reader: str) -> Read:
    if reader == "tabular":
        from mailchute_worker.conversion.tabular import read_table

        return read_table
    from mailchute_worker.conversion.documents import DocumentReader

    return DocumentReader(use_models=reader == "models").read


def _convert(read: Read, content: bytes, file_format: str) -> bytes:
    try:
        return _encode(read(content, file_format))
    except BadInput as refusal:
        return _encode({"error": str(refusal)})
    except Exception as fault:  # Parsers raise whatever a damaged file leads them to.
        cause = _first_cause(fault)
        if not isinstance(cause, MemoryError) and "bad_alloc" not in str(cause):
            detail = _summary(str(cause).rpartition(": ")[2])  # Each layer puts its own context in front.
            damage = f"The file could not be read as {file_format.upper()} ({detail or type(cause).__name__})."
            return _encode({"error": f"{damage} It may be damaged: ask the sender to save and send it again."})
    return b'{"out_of_memory": true}'  # out here, where the traceback no longer holds the memory


def _encode(answer: Answer) -> bytes:
    message = json.dumps(answer, ensure_ascii=False).encode()
    if len(message) > MAX_OUTPUT_BYTES:
        raise OutputTooBig
    return message


def _first_cause(fault: BaseException) -> BaseException:
    while not isinstance(fault, MemoryError) and (cause := fault.__cause__):
        fault = cause
    return fault


def _summary(message: str) -> str:
    return one_line(message[:200]).rstrip(".")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))

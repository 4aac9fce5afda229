"""Length-prefixed messages between the worker and a converter process.

A deadline is a `time.monotonic` value. Passing it raises `TimeoutError`, and a peer that is gone `ConnectionError`.
"""

import socket
import time

_PREFIX_BYTES = 8


def send(channel: socket.socket, message: bytes, deadline: float | None = None) -> None:
    for part in len(message).to_bytes(_PREFIX_BYTES), message:
        _wait_until(channel, deadline)
        channel.sendall(part)


def receive(channel: socket.socket, deadline: float | None = None) -> bytes:
    return _read(channel, int.from_bytes(_read(channel, _PREFIX_BYTES, deadline)), deadline)


def _read(channel: socket.socket, size: int, deadline: float | None) -> bytes:
    message = bytearray()
    while len(message) < size:
        _wait_until(channel, deadline)
        if not (part := channel.recv(min(size - len(message), 1 << 20))):
            raise ConnectionResetError("the other process closed the channel")
        message += part
    return bytes(message)


def _wait_until(channel: socket.socket, deadline: float | None) -> None:
    channel.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0.001))

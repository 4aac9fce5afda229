"""Lines and DATA on an SMTP or LMTP connection.

DATA is read in bulk. Servers that read it by the line, as aiosmtpd does, spend more on that than on all the rest.
"""

import socket
from collections.abc import Callable

_LEADING_DOT = b"\n."
_END_OF_DATA = b"\r\n.\r\n"
_LONGEST_COMMAND = 8192
_LARGE = 1 << 20


class Wire:
    def __init__(self, client: socket.socket) -> None:
        self._client = client
        self._unread = bytearray()
        self._unsent: list[str] = []
        self._when_large: Callable[[], object] | None = None

    def reply(self, text: str) -> None:
        """Replies go out together when the client has nothing more to say (RFC 2920)."""
        self._unsent.append(text + "\r\n")

    def flush(self) -> None:
        if self._unsent:
            self._client.sendall("".join(self._unsent).encode("ascii", "replace"))
            self._unsent.clear()

    def read_command(self) -> str:
        while (end := self._unread.find(b"\n")) < 0:
            if len(self._unread) > _LONGEST_COMMAND:
                raise EOFError
            self._receive()
        line = self._unread[:end].decode(errors="replace").strip()
        del self._unread[: end + 1]
        return line

    def read_data(self, limit: int, when_large: Callable[[], object] | None = None) -> bytes | None:
        """None if the mail is over the limit. It is then read to its end, and not kept."""
        self._when_large = when_large
        self._unread[:0] = b"\r\n"  # so that a dot on the first line is like any other
        room = 2 * limit  # more than doubled dots can explain
        first_dot, fits = self._receive_until(_LEADING_DOT, 0, room)
        end, still_fits = self._receive_until(_END_OF_DATA, max(0, first_dot - 1), room)
        data, self._unread = self._unread, self._unread[end + len(_END_OF_DATA) :]
        start = 3 if end and data[2:3] == b"." else 2
        content = bytes(memoryview(data)[start : end + 2])
        if first_dot < end:
            content = content.replace(_LEADING_DOT, b"\n")
        return content if fits and still_fits and len(content) <= limit else None

    def _receive_until(self, mark: bytes, start: int, room: int) -> tuple[int, bool]:
        """Where the mark is, and whether all before it was kept. Base64 has no dot, so one `find` leaps over it."""
        fits = True
        while (dot := self._unread.find(b".", start)) < 0 or (at := self._unread.find(mark, max(start, dot - 2))) < 0:
            if self._when_large and len(self._unread) > _LARGE:
                self._when_large()
                self._when_large = None
            if len(self._unread) > room:
                fits = False
                del self._unread[: -len(_END_OF_DATA)]
            start = max(0, len(self._unread) - len(_END_OF_DATA))
            self._receive()
        return at, fits

    def _receive(self) -> None:
        self.flush()
        if not (received := self._client.recv(1 << 17)):
            raise EOFError
        self._unread += received

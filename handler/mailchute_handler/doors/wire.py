"""Lines and DATA on an SMTP or LMTP connection.

DATA is read in bulk. Servers that read it by the line, as aiosmtpd does, spend more on that than on all the rest.
"""

import socket

_END_OF_DATA = b"\r\n.\r\n"
_LONGEST_COMMAND = 8192


class Wire:
    def __init__(self, client: socket.socket) -> None:
        self._client = client
        self._unread = bytearray()
        self._unsent: list[str] = []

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

    def read_data(self, limit: int) -> bytes | None:
        """None if the mail is over the limit. It is then read to its end, and not kept."""
        self._unread[:0] = b"\r\n"  # so that a dot on the first line is like any other
        searched, is_too_large = 0, False
        while (end := self._unread.find(_END_OF_DATA, searched)) < 0:
            if len(self._unread) > 2 * limit:  # more than doubled dots can explain
                is_too_large = True
                del self._unread[: -len(_END_OF_DATA)]
            searched = max(0, len(self._unread) - len(_END_OF_DATA))
            self._receive()
        data, self._unread = self._unread, self._unread[end + len(_END_OF_DATA) :]
        start = 3 if end and data[2:3] == b"." else 2
        content = bytes(memoryview(data)[start : end + 2]).replace(b"\n.", b"\n")
        return None if is_too_large or len(content) > limit else content

    def _receive(self) -> None:
        self.flush()
        if not (received := self._client.recv(1 << 17)):
            raise EOFError
        self._unread += received

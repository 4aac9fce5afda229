"""Listens on a socket, and gives each client a thread."""

import errno
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mailchute.errors import BadSetting
from mailchute.logs import log

Converse = Callable[[socket.socket], None]
_SILENCE_SECONDS = 300  # RFC 5321, section 4.5.3.2.7


@contextmanager
def unix_door(path: Path, mode: int, converse: Converse) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_if_stale(path)
            listener.bind(str(path))
            path.chmod(mode)  # nobody can connect before `listen`
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            raise BadSetting(f"Cannot listen on {path}: {error.strerror or error}. Set MAILCHUTE_SOCKET_DIR.") from None
        with _answering(listener, converse):
            yield
            path.unlink(missing_ok=True)


@contextmanager
def loopback_door(port: int, converse: Converse) -> Iterator[int]:
    """Gives the port, which the system chooses where 0 was asked for."""
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=socket.SOMAXCONN)
    except OSError as error:
        raise BadSetting(f"Cannot listen on port {port}: {error.strerror}. Choose another with --smtp-port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, _answering(listener, converse):
        yield listener.getsockname()[1]


def _remove_if_stale(path: Path) -> None:
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(path)) == 0:
            raise OSError(errno.EADDRINUSE, "another handler listens there")
    path.unlink(missing_ok=True)


@contextmanager
def _answering(listener: socket.socket, converse: Converse) -> Iterator[None]:
    closing = threading.Event()

    def welcome() -> None:
        while not closing.is_set():
            try:
                threading.Thread(target=_attend, args=(listener.accept()[0], converse), daemon=True).start()
            except (OSError, RuntimeError) as error:  # out of files or threads, unless the door is closing
                if not closing.wait(0.1):
                    log.error("cannot take a connection", error=str(error))

    threading.Thread(target=welcome, daemon=True).start()
    try:
        yield
    finally:
        closing.set()
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


def _attend(client: socket.socket, converse: Converse) -> None:
    with client:
        client.settimeout(_SILENCE_SECONDS)
        try:
            converse(client)
        except (OSError, EOFError):
            pass  # The client left. It got no answer, so it still has the mail.
        except Exception:
            log.exception("a conversation failed")

"""Runs the application in a thread, so that the command keeps its signals and may do other work."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from mailchute.errors import BadSetting
from mailchute.stores import Stores
from mailchute_console.web.app import create_app

_GRACE_SECONDS = 5


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        fix = "Choose another with --http-port, or set MAILCHUTE_HTTP_HOST."
        raise BadSetting(f"Cannot listen on {host} port {port}: {error.strerror}. {fix}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(stores: Stores, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(stores),
        log_config=None,
        access_log=False,  # URLs hold sign-in links and what people search for
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(_GRACE_SECONDS + 1)

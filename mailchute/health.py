"""The health port of a handler or worker: /live, /ready and /metrics."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mailchute.errors import BadSetting, Unavailable
from mailchute.settings import Settings


@contextmanager
def health_port(settings: Settings, checks: Sequence[Callable[[], None]]) -> Iterator[None]:
    """The process is ready while no check raises `Unavailable`."""
    if settings.health_port is None:
        yield
        return

    class Probe(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(self.path.partition("?")[0], checks)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer((settings.http_host, settings.health_port), Probe)
    except OSError as error:
        raise BadSetting(f"Cannot listen on MAILCHUTE_HEALTH_PORT {settings.health_port}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _answer(path: str, checks: Sequence[Callable[[], None]]) -> tuple[int, bytes]:
    if path == "/metrics":
        return 200, generate_latest()
    if path not in ("/live", "/ready"):
        return 404, b"Try /live, /ready or /metrics.\n"
    try:
        for check in checks if path == "/ready" else ():
            check()
    except Unavailable as error:
        return 503, f"{error.service} is unavailable\n".encode()
    return 200, b"ok\n"

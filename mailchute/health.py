"""The health port of a handler or worker: /live, /ready and /metrics."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.registry import Collector

from mailchute.deadline import Question
from mailchute.errors import BadSetting, Unavailable
from mailchute.settings import Settings

Checks = Sequence[Callable[[], None]]


@contextmanager
def health_port(settings: Settings, checks: Checks, gauges: Collector | None = None) -> Iterator[None]:
    """The process is ready while no check raises `Unavailable` or hangs. `gauges` are read at each scrape."""
    if settings.health_port is None:
        yield
        return

    class Probe(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(self.path.partition("?")[0], checks, gauges)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            with suppress(ConnectionError):  # the prober may have less patience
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


def _answer(path: str, checks: Checks, gauges: Collector | None) -> tuple[int, bytes]:
    match path:
        case "/live":
            return 200, b"ok\n"
        case "/ready":
            return _readiness(checks)
        case "/metrics":
            return 200, generate_latest() + (generate_latest(gauges) if gauges else b"")
    return 404, b"Try /live, /ready or /metrics.\n"


def _readiness(checks: Checks) -> tuple[int, bytes]:
    try:
        for question in [Question("A store", check) for check in checks]:
            question.answer()
    except Unavailable as error:
        return 503, f"{error.service} is unavailable\n".encode()
    return 200, b"ok\n"

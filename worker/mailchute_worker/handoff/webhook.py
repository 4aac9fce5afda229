"""Makes one signed call (Standard Webhooks, version 1). Any answer but 2xx or 410, a redirect too, is `TryAgain`.

The host is resolved once, and the connection goes to the very address that was checked. No proxy is used.
"""

import base64
import hashlib
import hmac
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import IO

import httpx

from mailchute.errors import MailchuteError
from mailchute.settings import Settings
from mailchute_worker.running.work import TryAgain

_CHUNK = 1 << 16


class Gone(MailchuteError):
    """The receiver wants no more calls, so this one is not tried again."""


def call_webhook(settings: Settings, url: str, secret: str, message_id: str, body: IO[bytes]) -> None:
    """Errors never quote the URL, which may hold a secret, or the answer."""
    deadline = time.monotonic() + settings.webhook_timeout_seconds
    try:
        status = _post(settings, httpx.URL(url), _signed_headers(secret, message_id, body), body, deadline)
    except (httpx.InvalidURL, UnicodeError):
        raise TryAgain("The webhook's URL is not valid. Set another with `mailchute mailbox set`.") from None
    except (OSError, HTTPException) as error:
        if time.monotonic() >= deadline:
            limit = f"{settings.webhook_timeout_seconds:g} s (MAILCHUTE_WEBHOOK_TIMEOUT_SECONDS)"
            raise TryAgain(f"The webhook did not answer within {limit}.") from None
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise TryAgain(f"The webhook could not be called: {cause}.") from None
    if status == 410:
        raise Gone("The webhook answered 410: it is gone. Set another with `mailchute mailbox set`.")
    if not 200 <= status < 300:
        raise TryAgain(f"The webhook answered {status}." + " Redirects are not followed." * (300 <= status < 400))


def _signed_headers(secret: str, message_id: str, body: IO[bytes]) -> dict[str, str]:
    """Signs from the file, since a snapshot need not fit in memory."""
    key, timestamp = base64.b64decode(secret.removeprefix("whsec_")), str(int(time.time()))
    signature = hmac.new(key, f"{message_id}.{timestamp}.".encode(), hashlib.sha256)
    while chunk := body.read(_CHUNK):
        signature.update(chunk)
    headers = {"content-type": "application/json", "content-length": str(body.tell()), "user-agent": "mailchute"}
    body.seek(0)
    signed = "v1," + base64.b64encode(signature.digest()).decode()
    return headers | {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signed}


def _post(settings: Settings, url: httpx.URL, headers: dict[str, str], body: IO[bytes], deadline: float) -> int:
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    if url.userinfo:
        headers["authorization"] = "Basic " + base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    with ExitStack() as cleanup:
        line = cleanup.enter_context(_connect(_allowed_addresses(settings, host, port), port, deadline))
        cleanup.enter_context(_cut_at(line, deadline))
        connection = cleanup.enter_context(closing(HTTPConnection(host, port, blocksize=_CHUNK)))
        connection.sock = _tls().wrap_socket(line, server_hostname=host) if url.scheme == "https" else line
        with suppress(BrokenPipeError, ConnectionResetError):  # a server may answer, say 413, before it has read all
            connection.request("POST", url.raw_path.decode(), body, headers | {"host": url.netloc.decode()})
        with connection.getresponse() as response:
            return response.status


def _allowed_addresses(settings: Settings, host: str, port: int) -> list[str]:
    found = [_plain(str(each[4][0])) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    networks = settings.webhook_private_networks
    if allowed := [str(each) for each in found if _is_public(each) or any(each in network for network in networks)]:
        return allowed
    raise TryAgain(
        f"The webhook's address {found[0]} is private. To allow it, add it to MAILCHUTE_WEBHOOK_PRIVATE_NETWORKS."
    )


def _plain(written: str) -> IPv4Address | IPv6Address:
    address = ip_address(written)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    """6to4 and NAT64 (which is reserved) addresses can stand for private IPv4 ones: RFC 3056, RFC 6052."""
    if isinstance(address, IPv6Address) and (address.sixtofour or address.is_site_local):
        return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    """Each address gets its share of the time, so that a dead one leaves some for the next."""
    for left, address in zip(range(len(addresses), 1, -1), addresses, strict=False):
        with suppress(OSError):
            return socket.create_connection((address, port), _seconds_until(deadline) / left)
    return socket.create_connection((addresses[-1], port), _seconds_until(deadline))


@contextmanager
def _cut_at(line: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's own timeout is for each read, so a server that drips its answer would never reach it."""
    line.settimeout(None)
    with line.dup() as handle:  # TLS takes the original over

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(_seconds_until(deadline), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
    if time.monotonic() >= deadline:  # an answer that was cut short can still look whole
        raise TimeoutError


def _seconds_until(deadline: float) -> float:
    return max(0.001, deadline - time.monotonic())


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()

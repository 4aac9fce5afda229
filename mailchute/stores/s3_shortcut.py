"""Plain puts and gets, signed and sent by botocore's own parts, at less than half the CPU of a client call.

It only repeats what boto3 did: the address and the region are those of a call that worked. boto3 also gets every
request whose answer is not one of the usual ones, so credentials, retries, redirects and errors stay its business.
"""

from __future__ import annotations

import re
import socket
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import boto3
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSPreparedRequest, AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from urllib3.exceptions import HTTPError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_NO_DELAY = socket.IPPROTO_TCP, socket.TCP_NODELAY, 1  # or a small body waits 40 ms for an ACK
_SIGNED_FOR = re.compile(r"AWS4-HMAC-SHA256 Credential=\S+/([\w-]+)/s3/aws4_request")


class _Route(NamedTuple):
    base_url: str
    region: str
    http: URLLib3Session


class Shortcut:
    def __init__(self, session: boto3.Session, client: S3Client, ca_bundle: str | None) -> None:
        self._credentials, self._config, self._ca_bundle = session.get_credentials(), client.meta.config, ca_bundle
        self._last_call = "", ""
        self._route: _Route | None = None
        client.meta.events.register("before-send.s3", self._watch)

    def learn(self, key: str) -> None:
        """Is told that boto3 has just put or got this key."""
        url, authorization = self._last_call
        base_url, signed = url.removesuffix(quote(key)), _SIGNED_FOR.search(authorization)
        if signed and base_url != url and (self._route is None or self._route[:2] != (base_url, signed[1])):
            self._route = _Route(base_url, signed[1], self._session_for(base_url))

    def send(self, method: str, key: str, headers: dict[str, str], body: bytes | None = None) -> tuple[int, bytes]:
        """The status and the content. The status is 0 where there was no answer."""
        if not ((route := self._route) and self._credentials):
            return 0, b""
        request = AWSRequest(method, route.base_url + quote(key), headers, body, stream_output=True)
        S3SigV4Auth(self._credentials.get_frozen_credentials(), "s3", route.region).add_auth(request)
        try:
            response = route.http.send(request.prepare())
            return response.status_code, response.raw.read()
        except (BotoCoreError, HTTPError):
            return 0, b""

    def _watch(self, request: AWSPreparedRequest, **_: object) -> None:
        self._last_call = request.url, str(request.headers.get("Authorization"))

    def _session_for(self, url: str) -> URLLib3Session:
        config = vars(self._config)
        return URLLib3Session(
            verify=self._ca_bundle or True,  # type: ignore[arg-type]
            proxies=get_environ_proxies(url),
            timeout=(config["connect_timeout"], config["read_timeout"]),  # type: ignore[arg-type]
            max_pool_connections=config["max_pool_connections"],
            socket_options=[_NO_DELAY],  # type: ignore[list-item]
        )

"""Plain puts and gets, signed and sent by libcurl, at a fraction of the CPU of a boto3 call.

It only repeats what boto3 did: the address and the region are those of a call that worked. boto3 also gets every
request whose answer is not one of the usual ones, so credentials, retries, redirects and errors stay its business.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urlsplit

import boto3
import pycurl
from botocore.awsrequest import AWSPreparedRequest
from botocore.httpsession import get_cert_path
from botocore.utils import get_environ_proxies

from mailchute.logs import log

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

Options = dict[int, object]
_SIGNED_FOR = re.compile(r"AWS4-HMAC-SHA256 Credential=\S+/([\w-]+)/s3/aws4_request")
_OF_NOTHING = hashlib.sha256().hexdigest()
# Left alone, libcurl would call the body a form, and wait for leave to send it.
_FOR_PUT = "If-None-Match: *", "Content-Type: application/octet-stream", "Expect:"
_BUFFER = 256 << 10
_REFUSALS, _MOST_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_IMPLEMENTED), 20


class Answer(NamedTuple):
    status: int = 0  # 0 where there was none
    content: bytes = b""


class _Route(NamedTuple):
    base_url: str
    region: str
    options: Options


class Shortcut:
    def __init__(self, session: boto3.Session, client: S3Client, ca_bundle: str | None) -> None:
        self._credentials, self._config, self._ca_bundle = session.get_credentials(), client.meta.config, ca_bundle
        self._last_call = "", ""
        self._route: _Route | None = None
        self._refusals = 0  # in a row
        self._idle: list[pycurl.Curl] = []  # each keeps its connection
        client.meta.events.register("before-send.s3", self._watch)

    def learn(self, key: str, own_status: int) -> None:
        """Is told that boto3 has just put or got this key, and what the shortcut was answered before."""
        if own_status in _REFUSALS:
            self._note_refusal(own_status)
        url, authorization = self._last_call
        base_url, signed = url.removesuffix(quote(key)), _SIGNED_FOR.search(authorization)
        if signed and base_url != url and (self._route is None or self._route[:2] != (base_url, signed[1])):
            self._route = _Route(base_url, signed[1], self._options_for(base_url, signed[1]))

    def put(self, key: str, body: bytes, sha256: str) -> Answer:
        return self._send(key, sha256, {pycurl.CUSTOMREQUEST: "PUT", pycurl.POSTFIELDS: body}, *_FOR_PUT)

    def get(self, key: str) -> Answer:
        return self._send(key, _OF_NOTHING, {})

    def _send(self, key: str, sha256: str, options: Options, *headers: str) -> Answer:
        if not ((route := self._route) and self._credentials) or self._refusals >= _MOST_REFUSALS:
            return Answer()
        access_key, secret_key, token, *_ = self._credentials.get_frozen_credentials()
        headers += f"x-amz-content-sha256: {sha256}", *([f"x-amz-security-token: {token}"] if token else [])
        request = {pycurl.URL: route.base_url + quote(key), pycurl.HTTPHEADER: headers}
        signer = {pycurl.USERNAME: access_key, pycurl.PASSWORD: secret_key}
        with suppress(pycurl.error), self._curl(route.options | options | request | signer) as curl:
            content = curl.perform_rb()
            if (status := curl.getinfo(pycurl.RESPONSE_CODE)) == HTTPStatus.OK:
                self._refusals = 0
            return Answer(status, content)
        return Answer()

    @contextmanager
    def _curl(self, options: Options) -> Iterator[pycurl.Curl]:
        try:
            curl = self._idle.pop()
        except IndexError:
            curl = pycurl.Curl()
        for option, value in options.items():
            curl.setopt(option, value)
        yield curl
        curl.reset()  # lets go of the body
        self._idle.append(curl)

    def _note_refusal(self, status: int) -> None:
        """A server that only boto3 can please would get every object twice."""
        self._refusals += 1
        if self._refusals == _MOST_REFUSALS:
            log.warning("S3 refuses libcurl's requests, so boto3 now sends all", status=status)

    def _watch(self, request: AWSPreparedRequest, **_: object) -> None:
        self._last_call = request.url, str(request.headers.get("Authorization"))

    def _options_for(self, url: str, region: str) -> Options:
        """The same proxy, authorities and patience as boto3."""
        config = vars(self._config)
        return {
            pycurl.AWS_SIGV4: f"aws:amz:{region}:s3",
            pycurl.PROXY: get_environ_proxies(url).get(urlsplit(url).scheme, ""),
            pycurl.NOPROXY: "",
            pycurl.CAINFO: get_cert_path(self._ca_bundle or True),  # type: ignore[arg-type]
            pycurl.CAPATH: None,
            pycurl.CONNECTTIMEOUT: config["connect_timeout"],
            pycurl.LOW_SPEED_TIME: config["read_timeout"],
            pycurl.LOW_SPEED_LIMIT: 1,
            pycurl.NOSIGNAL: True,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.BUFFERSIZE: _BUFFER,
            pycurl.UPLOAD_BUFFERSIZE: _BUFFER,
        }

"""Puts and gets that go past boto3's client still do as it would."""

import os
import select
import socket
import socketserver
import threading
from contextlib import suppress
from unittest.mock import patch

import boto3
import pytest
from botocore.credentials import Credentials

from mailchute.errors import Unavailable
from mailchute.settings import Settings
from mailchute.stores.s3 import S3Objects
from stack.machine import LOOPBACK
from stack.s3 import REGION
from tests.certificates import serving_tls


@pytest.fixture
def open_bucket(s3_settings):
    """Gives the objects, and the list of the calls that reach the client."""

    def open_with(aws=None, **changes):
        settings = Settings(**s3_settings | changes | {"aws": s3_settings["aws"] | (aws or {})}, data_dir="unused")
        objects, calls = S3Objects(settings.s3_document_bucket, settings), []
        objects._client.meta.events.register("before-call.s3", lambda model, **_: calls.append(model.name))
        return objects, calls

    with patch.dict(os.environ):
        yield open_with


def assert_only_the_first_call_needs_the_client(objects, calls):
    keys = ["a", "b c+ü", "notes/2024-01-15T10:30:00Z.json"]
    assert [objects.put(key, key.encode() * 99_999) for key in keys] == [True] * 3
    assert not objects.put("a", b"again")
    assert [objects.get(key) for key in keys] == [key.encode() * 99_999 for key in keys]
    assert calls == ["PutObject"]
    assert [item.key for item in objects.list("")] == keys


def test_after_one_call_puts_and_gets_go_past_the_client(open_bucket):
    assert_only_the_first_call_needs_the_client(*open_bucket())


def test_with_the_temporary_keys_of_a_role(open_bucket, s3):
    sts = boto3.Session(s3.access_key, s3.secret_key, region_name=REGION).client("sts", endpoint_url=s3.endpoint)
    role = sts.assume_role(RoleArn="arn:aws:iam::123456789012:role/worker", RoleSessionName="worker")["Credentials"]
    keys = {"AWS_ACCESS_KEY_ID": role["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": role["SecretAccessKey"]}
    assert_only_the_first_call_needs_the_client(*open_bucket(keys | {"AWS_SESSION_TOKEN": role["SessionToken"]}))


def test_where_only_boto3_is_let_in_the_shortcut_is_given_up(open_bucket, s3):
    if s3.kind != "MinIO":
        pytest.skip("moto checks no signature")
    objects, calls = open_bucket()
    objects._shortcut._credentials = Credentials(s3.access_key, "another secret")
    assert all(objects.put(str(number), b"x") for number in range(21))
    assert (len(calls), objects._shortcut.get("0").status) == (21, 0)


def test_a_frozen_server_is_an_outage(open_bucket, s3):
    objects, _ = open_bucket(service_timeout_seconds=1)
    objects.put("a", b"1")
    s3.freeze()
    try:
        with pytest.raises(Unavailable, match="timeout"):
            objects.put("b", b"2")
    finally:
        s3.thaw()
    assert objects.get("a") == b"1"


def test_tls_is_checked_against_the_authorities_that_boto3_has(open_bucket, s3, tmp_path):
    with TlsFront(s3.port, tmp_path / "trusted.pem") as front:
        objects, calls = open_bucket({"AWS_CA_BUNDLE": str(tmp_path / "trusted.pem")}, s3_endpoint=front.url)
        assert_only_the_first_call_needs_the_client(objects, calls)
        front.start_over_with(tmp_path / "stranger.pem")
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            objects.get("a")


class TlsFront(socketserver.ThreadingTCPServer):
    """Takes TLS off, and passes the rest to a port."""

    daemon_threads = True

    def __init__(self, port, pem):
        super().__init__((LOOPBACK, 0), None)
        self.url, self._port, self._clients = f"https://{LOOPBACK}:{self.server_address[1]}", port, []
        self.start_over_with(pem)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def start_over_with(self, pem):
        self._tls = serving_tls(pem)
        for client in self._clients:
            with suppress(OSError):
                socket.socket.shutdown(client, socket.SHUT_RDWR)

    def finish_request(self, request, _address):
        with (
            suppress(OSError),
            self._tls.wrap_socket(request, server_side=True) as client,
            socket.create_connection((LOOPBACK, self._port)) as server,
        ):
            self._clients.append(client)
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                (server if ready is client else client).sendall(data)

    def server_close(self):
        self.shutdown()
        super().server_close()

"""Objects in an S3 bucket."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from mailchute.errors import Unavailable
from mailchute.settings import Settings
from mailchute.stores.objects import Listed
from mailchute.stores.s3_shortcut import Shortcut

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class S3Objects:
    def __init__(self, bucket: str, settings: Settings) -> None:
        self._bucket = bucket
        os.environ.update(settings.aws)  # botocore takes roles and the metadata switch from nowhere else
        with self._translated():
            core = botocore.session.get_session()
            session = boto3.Session(region_name=settings.aws.get("AWS_REGION"), botocore_session=core)
            ca_bundle = core.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE")
            self._client = _client(session, settings)
            self._shortcut = Shortcut(session, self._client, ca_bundle)

    def put(self, key: str, *chunks: bytes, sha256: str = "") -> bool:
        with self._translated(unless="PreconditionFailed"):
            body = b"".join(chunks)
            status = self._shortcut.put(key, body, sha256 or hashlib.sha256(body).hexdigest()).status
            if status in (HTTPStatus.OK, HTTPStatus.PRECONDITION_FAILED):
                return status == HTTPStatus.OK
            self._client.put_object(Bucket=self._bucket, Key=key, Body=body, IfNoneMatch="*")
            self._shortcut.learn(key, status)
            return True
        return False

    def get(self, key: str) -> bytes | None:
        with self._translated(unless="NoSuchKey"):
            status, content = self._shortcut.get(key)
            if status == HTTPStatus.OK:
                return content
            stored = self._client.get_object(Bucket=self._bucket, Key=key)
            self._shortcut.learn(key, status)
            return stored["Body"].read()
        return None

    def delete(self, key: str) -> None:
        with self._translated():
            self._client.delete_object(Bucket=self._bucket, Key=key)

    def list(self, prefix: str, after: str = "") -> Iterator[Listed]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._translated():
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, StartAfter=after):
                for item in page.get("Contents", ()):
                    yield Listed(item["Key"], item["Size"], item["LastModified"])

    def check(self) -> None:
        with self._translated():
            self._client.list_objects_v2(Bucket=self._bucket, MaxKeys=1)

    @contextmanager
    def _translated(self, unless: str = "") -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if not (isinstance(error, ClientError) and error.response["Error"].get("Code") == unless):
                raise Unavailable(f"S3 (bucket {self._bucket})", error) from error


def _client(session: boto3.Session, settings: Settings) -> S3Client:
    config = Config(
        connect_timeout=min(5, settings.service_timeout_seconds),
        read_timeout=settings.service_timeout_seconds,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=64,
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        signature_version="s3v4",
    )
    return session.client("s3", endpoint_url=settings.s3_endpoint, config=config)

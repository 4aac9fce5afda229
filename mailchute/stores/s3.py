"""Objects in an S3 bucket."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from mailchute.errors import Unavailable
from mailchute.settings import Settings
from mailchute.stores.objects import Listed

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class S3Objects:
    def __init__(self, bucket: str, settings: Settings) -> None:
        self._bucket = bucket
        with self._translated():
            self._client = _connect(settings)

    def put(self, key: str, *chunks: bytes) -> bool:
        with self._translated(unless="PreconditionFailed"):
            self._client.put_object(Bucket=self._bucket, Key=key, Body=b"".join(chunks), IfNoneMatch="*")
            return True
        return False

    def get(self, key: str) -> bytes | None:
        with self._translated(unless="NoSuchKey"):
            return self._client.get_object(Bucket=self._bucket, Key=key)["Body"].read()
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


def _connect(settings: Settings) -> S3Client:
    os.environ.update(settings.aws)  # botocore takes roles and the metadata switch from nowhere else
    config = Config(
        connect_timeout=min(5, settings.service_timeout_seconds),
        read_timeout=settings.service_timeout_seconds,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=64,
        parameter_validation=False,
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        signature_version="s3v4",
    )
    session = boto3.Session(region_name=settings.aws.get("AWS_REGION"))
    client = session.client("s3", endpoint_url=settings.s3_endpoint, config=config)
    client.meta.events.register_last("before-call.s3.PutObject", _send_body_at_once)
    return client


def _send_body_at_once(params: dict[str, Any], **_: object) -> None:
    params["headers"].pop("Expect", None)

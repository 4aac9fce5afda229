"""A private S3 server: MinIO where it is installed, else moto's server, which holds its objects in memory."""

import secrets
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config

from stack.machine import LOOPBACK, MissingProgram, find_program, reserve_port, url_answers
from stack.service import Service

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

REGION = "us-east-1"


def find_minio() -> str | None:
    try:
        return find_program("minio", Path(sys.prefix, "minio", "bin"))  # where scripts/lib.sh puts it
    except MissingProgram:
        return None


class S3Server(Service):
    def __init__(self) -> None:
        self._minio = find_minio()
        self._program = self._minio or find_program("moto_server", Path(sys.executable).parent)
        self.kind = "MinIO" if self._minio else "moto"
        self.survives_restart = bool(self._minio)
        super().__init__("s3")
        self.port, self._console_port = reserve_port(), reserve_port()
        self.endpoint = f"http://{LOOPBACK}:{self.port}"
        self.access_key, self.secret_key = "mailchute", secrets.token_hex(16)
        self._buckets: list[str] = []

    def command(self) -> list[str]:
        if not self._minio:
            return [self._program, "--host", LOOPBACK, "--port", str(self.port)]
        listen = (f"--address={LOOPBACK}:{self.port}", f"--console-address={LOOPBACK}:{self._console_port}")
        return [self._program, "server", "--quiet", *listen, str(self.folder / "data")]

    def environment(self) -> dict[str, str]:
        keys = {"MINIO_ROOT_USER": self.access_key, "MINIO_ROOT_PASSWORD": self.secret_key}
        return super().environment() | keys | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}

    def is_ready(self) -> bool:
        return url_answers(self.endpoint + ("/minio/health/cluster" if self._minio else "/moto-api/"))

    def wait_until_ready(self, timeout: float = 120) -> None:
        super().wait_until_ready(timeout)
        if not self.survives_restart:
            for bucket in self._buckets:
                self.client.create_bucket(Bucket=bucket)

    @cached_property
    def client(self) -> "S3Client":
        session = boto3.Session(self.access_key, self.secret_key, region_name=REGION)
        return session.client("s3", endpoint_url=self.endpoint, config=Config(proxies={}, read_timeout=30))

    def create_bucket(self, purpose: str) -> str:
        bucket = f"{purpose}-{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=bucket)
        self._buckets.append(bucket)
        return bucket

    def create_buckets(self) -> dict[str, Any]:
        """The settings that name this server and two new, empty buckets."""
        return {
            "s3_endpoint": self.endpoint,
            "s3_raw_bucket": self.create_bucket("raw"),
            "s3_document_bucket": self.create_bucket("documents"),
            "aws": {
                "AWS_ACCESS_KEY_ID": self.access_key,
                "AWS_SECRET_ACCESS_KEY": self.secret_key,
                "AWS_DEFAULT_REGION": REGION,
                "AWS_EC2_METADATA_DISABLED": "true",
            },
        }

    def keys(self, bucket: str) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

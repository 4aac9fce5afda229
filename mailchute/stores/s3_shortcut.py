"""Plain puts and gets, signed and sent by botocore's own parts, at less than half the CPU of a client call.

boto3 still finds the credentials and the endpoint, and it gets every request whose answer is not one of the usual
ones. So retries, redirects and errors stay its business.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

import boto3
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from urllib3.exceptions import HTTPError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class Shortcut:
    def __init__(self, session: boto3.Session, client: S3Client, bucket: str, ca_bundle: str | None) -> None:
        self._credentials, self._region = session.get_credentials(), client.meta.region_name
        example = client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "-"})
        self._base_url = example.partition("/-?")[0]
        config = vars(client.meta.config)
        self._http = URLLib3Session(
            verify=ca_bundle or True,  # type: ignore[arg-type]
            proxies=get_environ_proxies(self._base_url),
            timeout=(config["connect_timeout"], config["read_timeout"]),  # type: ignore[arg-type]
            max_pool_connections=config["max_pool_connections"],
        )
        self._is_usable = True

    def send(self, method: str, key: str, headers: dict[str, str], body: bytes | None = None) -> tuple[int, bytes]:
        """The status and the content. The status is 0 where there was no answer."""
        if not (self._is_usable and self._credentials):
            return 0, b""
        request = AWSRequest(method, f"{self._base_url}/{quote(key)}", headers, body, stream_output=True)
        S3SigV4Auth(self._credentials.get_frozen_credentials(), "s3", self._region).add_auth(request)
        try:
            response = self._http.send(request.prepare())
            content = response.raw.read()
        except (BotoCoreError, HTTPError):
            return 0, b""
        if response.status_code in (301, 307, 400):  # the bucket is in another region, which only boto3 follows
            self._is_usable = False
        return response.status_code, content

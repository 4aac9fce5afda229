"""Mails seen lately, as Redis keys with a time to live."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from mailchute.errors import Unavailable
from mailchute.logs import log

_TIMEOUT_SECONDS = 1
_REST_SECONDS = 5  # so that a silent Redis does not cost every mail a timeout


class RedisSeen:
    def __init__(self, url: str, seconds: int) -> None:
        self._seconds = seconds
        self._rest_until = 0.0
        self._client = redis.Redis.from_url(
            url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 0)
        )

    def origin_of(self, mail_id: str) -> str | None:
        origin = None
        if time.monotonic() >= self._rest_until:
            with suppress(Unavailable), self._translated():
                origin = self._client.get(_key(mail_id))
        return origin.decode() if isinstance(origin, bytes) else None

    def remember(self, mail_id: str, origin: str) -> None:
        if time.monotonic() >= self._rest_until:
            with suppress(Unavailable), self._translated():
                self._client.set(_key(mail_id), origin, ex=self._seconds)

    def forget(self, mail_id: str) -> None:
        with self._translated():
            self._client.delete(_key(mail_id))

    def check(self) -> None:
        with self._translated():
            self._client.ping()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            self._rest_until = time.monotonic() + _REST_SECONDS
            log.warning("going on without Redis", error=str(error))
            raise Unavailable("Redis", error) from error


def _key(mail_id: str) -> str:
    return f"email:dedupe:{mail_id}"

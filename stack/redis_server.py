"""A private Redis with its default persistence: a clean stop keeps the keys, a kill loses the recent ones."""

import itertools
import secrets

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stack.machine import LOOPBACK, find_program, reserve_port
from stack.service import Service

DATABASES = 1024


class RedisServer(Service):
    def __init__(self) -> None:
        self._program = find_program("redis-server")
        super().__init__("redis")
        self.port = reserve_port()
        self._password = secrets.token_hex(8)
        self._databases = itertools.cycle(range(1, DATABASES))

    def command(self) -> list[str]:
        listen = ("--bind", LOOPBACK, "--port", str(self.port), "--requirepass", self._password)
        return [self._program, *listen, "--databases", str(DATABASES)]

    def is_ready(self) -> bool:
        try:
            with _connect(self.url()) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    def url(self, database: int = 0) -> str:
        return f"redis://:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def create_database(self) -> str:
        """The URL of an empty database."""
        url = self.url(next(self._databases))
        with _connect(url) as client:
            client.flushdb()
        return url

    def flush(self) -> None:
        with _connect(self.url()) as client:
            client.flushall()


def _connect(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=10, retry=Retry(NoBackoff(), 0))

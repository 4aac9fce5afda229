"""The four services that mailchute stores things in."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from stack.postgres import Postgres
from stack.rabbitmq import RabbitMQ
from stack.redis_server import RedisServer
from stack.s3 import S3Server


class Services(NamedTuple):
    rabbitmq: RabbitMQ
    s3: S3Server
    postgres: Postgres
    redis: RedisServer

    def create_stores(self) -> dict[str, Any]:
        """The settings that name a new database, virtual host and pair of buckets."""
        return {
            "database_url": self.postgres.create_database(),
            "amqp_url": self.rabbitmq.create_vhost(),
            "redis_url": self.redis.create_database(),
            **self.s3.create_buckets(),
        }


@contextmanager
def running_services() -> Iterator[Services]:
    with ExitStack() as cleanup:
        services = []
        for kind in (RabbitMQ, S3Server, Postgres, RedisServer):  # the slowest first; they start side by side
            services.append(service := kind())
            cleanup.callback(service.remove)
            service.start(wait=False)
        for service in services:
            service.wait_until_ready()
        yield Services._make(services)

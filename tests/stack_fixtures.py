"""The real services as fixtures. Each starts on first use, once per pytest process.

A test may stop, kill or freeze one: the fixtures that hand out a database, vhost or bucket bring it back.
"""

import os
from contextlib import ExitStack, contextmanager

import pytest

from stack.machine import MissingProgram
from stack.postgres import Postgres
from stack.rabbitmq import RabbitMQ
from stack.redis_server import RedisServer
from stack.s3 import S3Server, find_minio
from stack.services import Services
from stack.whole import running_stack


def pytest_report_header():
    return f"S3 server: {'MinIO' if find_minio() else 'moto, as MinIO is not installed'}"


@contextmanager
def skipped_if_missing():
    try:
        yield
    except MissingProgram as missing:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(str(missing))


def running(kind):
    with skipped_if_missing():
        service = kind()
    with service:
        yield service


def revive(service):
    service.thaw()
    service.start()


@pytest.fixture(scope="session")
def postgres():
    yield from running(Postgres)


@pytest.fixture(scope="session")
def redis_server():
    yield from running(RedisServer)


@pytest.fixture(scope="session")
def rabbitmq():
    yield from running(RabbitMQ)


@pytest.fixture(scope="session")
def s3():
    yield from running(S3Server)


@pytest.fixture
def database_url(postgres):
    url = postgres.create_database()
    yield url
    revive(postgres)
    postgres.drop_database(url)


@pytest.fixture
def amqp_url(rabbitmq):
    url = rabbitmq.create_vhost()
    yield url
    revive(rabbitmq)
    rabbitmq.drop_vhost(url)


@pytest.fixture
def redis_url(redis_server):
    yield redis_server.create_database()
    revive(redis_server)


@pytest.fixture
def s3_settings(s3):
    yield s3.create_buckets()
    revive(s3)


@pytest.fixture(scope="session")
def services(rabbitmq, s3, postgres, redis_server):
    return Services(rabbitmq, s3, postgres, redis_server)


@pytest.fixture(scope="module")
def module_stack(services):
    with ExitStack() as cleanup:
        with skipped_if_missing():
            stack = cleanup.enter_context(running_stack(services, convert=False, retry_seconds=0.2))
        yield stack


@pytest.fixture
def stack(module_stack):
    """Postfix, the handler and a worker. A module's tests share them, and each leaves them running."""
    yield module_stack
    for process in (module_stack.postfix, module_stack.handler, *module_stack.workers):
        print(f"--- the log of {process.name} ends\n{process.log[-3000:]}")  # shown for a failed test
    module_stack.start()

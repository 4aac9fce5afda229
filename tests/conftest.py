import os
from contextlib import closing

import pytest

from mailchute.logs import configure_logs
from tests.system import System

pytest_plugins = ["tests.stack_fixtures"]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True)
def _logs_to_this_tests_stderr():
    configure_logs("warning")


@pytest.fixture
def embedded(tmp_path):
    """SQLite, files and the tasks table."""
    with closing(System(data_dir=tmp_path / "data")) as system:
        yield system


@pytest.fixture
def on_postgres(tmp_path, database_url):
    """PostgreSQL, with the rest embedded."""
    with closing(System(data_dir=tmp_path / "data", database_url=database_url)) as system:
        system.stores.database.migrate()
        yield system


@pytest.fixture
def on_services(database_url, s3_settings, amqp_url, redis_url):
    """PostgreSQL, S3, RabbitMQ and Redis."""
    with closing(System(database_url=database_url, amqp_url=amqp_url, redis_url=redis_url, **s3_settings)) as system:
        system.stores.database.migrate()
        yield system


@pytest.fixture(params=["embedded", "on_postgres"])
def each_database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["embedded", "on_services"])
def each_way(request):
    return request.getfixturevalue(request.param)

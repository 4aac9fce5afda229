import pytest

from tests.dns_server import DnsServer


@pytest.fixture
def dns():
    with DnsServer() as server:
        yield server

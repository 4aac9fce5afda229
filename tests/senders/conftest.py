import pytest

from tests.dns_server import DnsServer
from tests.senders.world import publish


@pytest.fixture
def dns():
    with DnsServer() as server:
        yield server


@pytest.fixture
def signer(dns):
    return publish(dns)


@pytest.fixture
def system(embedded, dns, signer):
    embedded.configure(dns_servers=dns.address)
    return embedded


@pytest.fixture
def box(system):
    return system.mailbox(domain_whitelist="vendor.example")

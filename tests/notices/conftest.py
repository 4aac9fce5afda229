from datetime import timedelta

import pytest

from mailchute_worker.notices import gathering
from tests.dns_server import DnsServer
from tests.notices.relay_server import running_relay
from tests.senders.world import publish


@pytest.fixture(autouse=True)
def _short_lull(monkeypatch):
    monkeypatch.setattr(gathering, "LULL", timedelta(seconds=0.05))


@pytest.fixture
def relay():
    with running_relay() as relay:
        yield relay


@pytest.fixture
def dns():
    with DnsServer() as server:
        publish(server)
        yield server


@pytest.fixture
def system(embedded, relay, dns):
    embedded.configure(smtp_relay_url=relay.url, dns_servers=dns.address, public_url="https://mail.acme.example")
    return embedded

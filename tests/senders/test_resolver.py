import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from dns.resolver import Resolver as SystemResolver

from mailchute.errors import Unavailable
from mailchute_worker.senders import resolver as resolver_module
from tests.dns_server import DnsServer
from tests.senders.proving import resolver_for


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.monotonic())
    monkeypatch.setattr(resolver_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize(("ttl", "kept"), [(60, 60), (86400, 3600)])
def test_an_answer_is_kept_for_its_ttl_up_to_an_hour(dns, clock, ttl, kept):
    resolver = resolver_for(dns)
    dns.set("vendor.example", "TXT", "old", ttl=ttl)
    assert resolver.lookup("vendor.example", "TXT") == (b"old",)
    dns.set("vendor.example", "TXT", "new")
    clock.now += kept - 1
    assert resolver.lookup("VENDOR.example.", "TXT") == (b"old",)
    clock.now += 2
    assert resolver.lookup("vendor.example", "TXT") == (b"new",)


@pytest.mark.parametrize("name", ["vendor.example", "nowhere.example"])
@pytest.mark.parametrize(("ttl", "kept"), [(60, 60), (86400, 300)])
def test_a_denial_is_kept_too(dns, clock, name, ttl, kept):
    dns.set("vendor.example", "A", "192.0.2.1")
    dns.denial_ttl = ttl
    resolver = resolver_for(dns)
    for seconds, queries in (0, 1), (kept - 1, 1), (2, 2):
        clock.now += seconds
        assert (resolver.lookup(name, "TXT"), dns.count()) == ((), queries)


def test_a_denial_without_a_ttl_is_not_kept(dns):
    dns.denial_ttl = None
    resolver = resolver_for(dns)
    assert resolver.lookup("vendor.example", "TXT") == ()
    dns.set("vendor.example", "TXT", "new")
    assert resolver.lookup("vendor.example", "TXT") == (b"new",)


@pytest.mark.parametrize("how", ["silent", "servfail", "refused"])
def test_a_failure_is_remembered_until_the_first_retry(dns, clock, how):
    dns.set("vendor.example", "TXT", "text")
    dns.fail(how)
    resolver = resolver_for(dns, dns_timeout_seconds=0.5, retry_seconds=3)
    with pytest.raises(Unavailable):
        resolver.lookup("vendor.example", "TXT")
    dns.recover()
    clock.now += 2.9
    with pytest.raises(Unavailable):
        resolver.lookup("vendor.example", "TXT")
    clock.now += 0.2
    assert resolver.lookup("vendor.example", "TXT") == (b"text",)


def test_the_cached_view_never_asks_and_its_misses_are_not_remembered(dns):
    dns.set("vendor.example", "TXT", "text")
    resolver = resolver_for(dns)
    for view in resolver.cached_only(), resolver.cached_only().within(20):
        with pytest.raises(Unavailable):
            view.lookup("vendor.example", "TXT")
    assert dns.count() == 0
    assert resolver.lookup("vendor.example", "TXT") == view.lookup("vendor.example", "TXT") == (b"text",)
    assert dns.count() == 1


def test_a_lookup_that_waits_holds_up_no_other(dns):
    dns.set("vendor.example", "TXT", "text")
    dns.fail("silent", below="dead.example")
    resolver = resolver_for(dns, dns_timeout_seconds=1.5)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(resolver.lookup, "dead.example", "TXT")
        while not dns.count():
            time.sleep(0.005)
        assert resolver.lookup("vendor.example", "TXT") == (b"text",)
        assert not waiting.done()
        assert isinstance(waiting.exception(), Unavailable)


@pytest.mark.parametrize(("size", "transports"), [(900, ["udp"]), (5000, ["udp", "tcp"])])
def test_large_records_arrive_whole(dns, size, transports):
    dns.set("vendor.example", "TXT", "k" * size)
    assert resolver_for(dns).lookup("vendor.example", "TXT") == (b"k" * size,)
    assert [transport for *_, transport in dns.queries] == transports


def test_an_alias_lasts_as_long_as_its_shortest_link(dns, clock):
    dns.set("vendor.example", "CNAME", "host.example", ttl=10)
    dns.set("host.example", "TXT", "text", ttl=600)
    resolver = resolver_for(dns)
    assert resolver.lookup("vendor.example", "TXT") == (b"text",)
    clock.now += 11
    dns.set("vendor.example", "CNAME", "gone.example")
    assert resolver.lookup("vendor.example", "TXT") == ()


@pytest.mark.parametrize("how", ["silent", "servfail"])
def test_the_second_server_stands_in(dns, how):
    dns.set("vendor.example", "TXT", "text")
    with DnsServer() as first:
        first.fail(how)
        resolver = resolver_for(dns, dns_servers=f"{first.address},{dns.address}", dns_timeout_seconds=1)
        assert resolver.lookup("vendor.example", "TXT") == (b"text",)


@pytest.mark.parametrize("name", ["", "a..example", "a" * 64 + ".example", "a." * 130 + "example", "ü.example"])
def test_what_cannot_be_a_name_has_no_records(dns, name):
    assert (resolver_for(dns).lookup(name, "TXT"), dns.count()) == ((), 0)


def test_a_full_cache_forgets_the_least_recently_used(dns, monkeypatch):
    monkeypatch.setattr(resolver_module, "CACHE_BYTES", 30_000)
    resolver = resolver_for(dns)
    for number in range(10):
        dns.set(f"{number}.example", "TXT", "k" * 8000)
        resolver.lookup(f"{number}.example", "TXT")
        assert resolver.cached_only().lookup("0.example", "TXT")
    with pytest.raises(Unavailable):
        resolver.cached_only().lookup("7.example", "TXT")


@pytest.mark.parametrize("broken", ["", "nameserver nonsense\n"])
def test_the_systems_servers_are_read_when_needed(dns, clock, tmp_path, monkeypatch, broken):
    configuration, read = tmp_path / "resolv.conf", SystemResolver.read_resolv_conf

    def read_ours(client, _):
        client.port = dns.port
        read(client, str(configuration))

    monkeypatch.setattr(SystemResolver, "read_resolv_conf", read_ours)
    dns.set("vendor.example", "TXT", "text")
    resolver = resolver_for(dns, dns_servers=())
    configuration.write_text(broken)
    with pytest.raises(Unavailable):
        resolver.lookup("vendor.example", "TXT")
    configuration.write_text("search corp.example\nnameserver 127.0.0.1\n")
    clock.now += 6
    assert resolver.lookup("vendor.example", "TXT") == (b"text",)

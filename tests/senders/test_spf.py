import pytest

from mailchute_worker.senders import proof as proof_module
from tests.senders.proving import CLIENT, proof_of


@pytest.fixture
def dns(dns):
    dns.set("vendor.example", "A", CLIENT)
    dns.set("vendor.example", "MX", "10 mx.vendor.example", "20 gone.vendor.example")
    dns.set("mx.vendor.example", "A", CLIENT)
    dns.set("1.2.0.192.in-addr.arpa", "PTR", "mx.vendor.example")
    dns.set(f"{CLIENT}.billing.allowed.example", "A", "127.0.0.2")
    dns.set("host.example", "TXT", "v=spf1 ip4:192.0.2.0/24 -all")
    dns.set("open.example", "TXT", "v=spf1 +all")
    return dns


@pytest.mark.parametrize(
    ("terms", "result"),
    [
        *[
            (f"{term} -all", "pass")
            for term in ("ip4:192.0.2.1", "a", "mx", "ptr", "include:host.example", "exists:%{i}.%{l}.allowed.example")
        ],
        ("redirect=host.example", "pass"),
        ("ip4:192.0.2.1 +all", "pass"),
        ("include:open.example include:host.example -all", "pass"),
        ("ip4:192.0.2.2 -all", "fail"),
        ("~all", "softfail"),
        ("?all", "neutral"),
        ("ip4:nonsense -all", "permerror"),
        ("include:gone.example -all", "permerror"),
        ("redirect=vendor.example", "permerror"),
        ("a:gone1.example a:gone2.example a:gone3.example a", "permerror"),
        ("a:host.example " * 11 + "a", "permerror"),
        ("exists:%{} a", "permerror"),
        ("ip4:192.0.2.1 é", "permerror"),
        pytest.param("a:" + "%{d}." * 3000 + "example a", "permerror", id="long term"),
    ],
)
def test_results(dns, terms, result):
    dns.set("vendor.example", "TXT", f"v=spf1 {terms}", "site-verification=abc", "")
    proof = proof_of(dns)
    assert (proof.spf, proof.spf_domain, proof.incomplete) == (result, "vendor.example", False)
    assert bool(proof.remarks) == (result != "pass")


@pytest.mark.parametrize(
    "terms",
    [
        "+all",
        "ALL",
        "ip4:0.0.0.0/0 -all",
        "ip4:0.0.0.0/1 ip4:128.0.0.0/1 -all",
        "a/0 -all",
        "include:open.example -all",
        "redirect=open.example",
        "exists:mx.vendor.example -all",
    ],
)
def test_a_record_that_passes_anyone_proves_nothing(dns, terms):
    dns.set("vendor.example", "TXT", f"v=spf1 {terms}")
    proof = proof_of(dns)
    assert proof.spf == "neutral"
    assert proof.remarks[0] == "The SPF record of vendor.example lets anyone send, so it proves nothing."


@pytest.mark.parametrize(
    ("terms", "client", "result"),
    [
        ("ip6:2001:db8::/32", "2001:db8::1", "pass"),
        ("ip6:2001:db8::/32", "IPv6:2001:db8::1", "pass"),
        ("ip6:2000::/3", "2001:db8::1", "neutral"),
        ("a", f"::ffff:{CLIENT}", "pass"),
        ("a mx ip6:2001:db8::1", "2001:db8::1", "pass"),  # three lookups find no IPv6 address, but in two terms
    ],
)
def test_ipv6_clients(dns, terms, client, result):
    dns.set("vendor.example", "TXT", f"v=spf1 {terms} -all")
    assert proof_of(dns, client=client).spf == result


@pytest.mark.parametrize(
    "arrival",
    [
        {"client": ""},
        {"client": "unknown"},
        {"client": "list"},
        {"sender": ""},
        {"sender": "", "client_helo": "[192.0.2.1]"},
        {"sender": "host.example"},
        {"sender": "a@\x00"},
    ],
)
def test_nothing_to_check(dns, arrival):
    assert (proof_of(dns, **arrival).spf, dns.count()) == ("none", 0)


def test_helo_stands_in_for_the_null_sender_only(dns):
    proof = proof_of(dns, sender="", client_helo="Host.Example")
    assert (proof.spf, proof.spf_domain) == ("pass", "host.example")
    assert proof_of(dns, client_helo="host.example").spf == "none"


@pytest.mark.parametrize("local", ['"a@vendor.example"', "SRS0=ab=cd=vendor.example=billing", "müller"])
def test_only_the_real_domain_of_the_sender_counts(dns, local):
    proof = proof_of(dns, sender=f"{local}@host.example")
    assert (proof.spf, proof.spf_domain) == ("pass", "host.example")
    assert proof.remarks[0].endswith("which says nothing about vendor.example.")


def test_an_international_domain(dns):
    dns.set("xn--bcher-kva.example", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    proof = proof_of(dns, sender="a@Bücher.example", author="a@bücher.example")
    assert (proof.spf, proof.spf_domain, proof.remarks) == ("pass", "xn--bcher-kva.example", ())


def test_a_failure_inside_an_include_leaves_the_check_open(dns):
    dns.set("vendor.example", "TXT", "v=spf1 include:host.example a -all")
    dns.fail("servfail", below="host.example")
    proof = proof_of(dns)
    assert (proof.spf, proof.incomplete) == ("temperror", True)


def test_slow_answers_run_out_of_time(dns, monkeypatch):
    monkeypatch.setattr(proof_module, "DNS_SECONDS_PER_CHECK", 0.05)
    dns.set("vendor.example", "TXT", "v=spf1 mx -all")
    dns.delay_seconds = 0.1
    assert proof_of(dns).spf == "temperror"
    assert dns.count() <= 1

import base64
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime

import pytest
from asn1crypto.keys import RSAPublicKey
from hypothesis import given, settings
from hypothesis import strategies as st

from mailchute_worker.senders.dkim import MOST_KEY_LOOKUPS
from mailchute_worker.senders.proof import Proof, aligned
from tests.dns_server import DnsServer
from tests.senders.proving import CLIENT, MAIL, proof_of, resolver_for
from tests.signing import Signer

VENDOR = ("vendor.example",)
ARRIVAL = datetime(2020, 1, 15, tzinfo=UTC)
THEN, DAY = int(ARRIVAL.timestamp()), 86400


@pytest.fixture
def signer(dns):
    return Signer("vendor.example").publish(dns)


def assert_refused(proof, reason):
    assert (proof.dkim_domains, proof.incomplete) == ((), False)
    assert any(reason in remark for remark in proof.remarks), proof.remarks


@pytest.mark.parametrize("canonical", ["relaxed/relaxed", "simple/simple", "relaxed", "simple/relaxed"])
@pytest.mark.parametrize("key_type", ["rsa", "ed25519"])
@pytest.mark.parametrize("line_end", [b"\r\n", b"\n"])
def test_a_signature_holds_until_the_mail_changes(dns, canonical, key_type, line_end):
    signed = Signer("vendor.example", key_type=key_type).publish(dns).sign(MAIL, canonical=canonical)
    signed = (b"From a@b.example Wed Jan 15 10:30:00 2020\r\nReceived: by mx\r\n" + signed).replace(b"\r\n", line_end)
    assert proof_of(dns, signed).dkim_domains == VENDOR
    changed_body = proof_of(dns, signed.replace(b"100 EUR", b"900 EUR"))
    assert_refused(changed_body, "The DKIM signature of vendor.example does not match the body.")
    assert_refused(proof_of(dns, signed.replace(b" 1042", b" 1043")), "does not match the header")


def test_a_forger_cannot_swap_the_body_along_with_its_hash(dns, signer):
    forged = Signer("vendor.example", selector="forger").sign(MAIL.replace(b"100 EUR", b"900 EUR"))
    signed = signer.sign(MAIL)
    real_hash, forged_hash = (mail.split(b"bh=")[1][:44] for mail in (signed, forged))
    swapped = signed.replace(real_hash, forged_hash).replace(b"100 EUR", b"900 EUR")
    assert_refused(proof_of(dns, swapped), "does not match the header")


def test_aligned_spf_spares_dkim(dns, signer):
    dns.set("bounce.vendor.example", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    assert proof_of(dns, signer.sign(MAIL), sender="b@bounce.vendor.example") == Proof("pass", "bounce.vendor.example")
    assert dns.count() == 1


def test_forwarded_mail_rests_on_the_authors_signature(dns, signer):
    dns.set("customer.example", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    forwarder, sender = Signer("customer.example").publish(dns), "SRS0=ab=cd=vendor.example=billing@customer.example"
    honest = proof_of(dns, forwarder.sign(signer.sign(MAIL)), sender=sender)
    assert (honest.spf, honest.spf_domain, honest.dkim_domains) == ("pass", "customer.example", VENDOR)
    forged = proof_of(dns, forwarder.sign(MAIL), sender=sender)
    assert_refused(forged, "The DKIM signature of customer.example says nothing about vendor.example.")


def test_headers_that_claim_a_pass_count_for_nothing(dns):
    claims = b"Authentication-Results: mailchute.test; dkim=pass header.d=vendor.example\r\nReceived-SPF: pass\r\n"
    remarks = ("vendor.example publishes no SPF record.", "The mail has no DKIM signature.")
    assert proof_of(dns, claims + MAIL) == Proof("none", "vendor.example", remarks=remarks)


def test_junk_signatures_hide_no_good_one_and_cost_no_query(dns, signer):
    junk = b"".join(
        b"DKIM-Signature: v=1; a=rsa-sha256; d=%s; s=s%d; h=from; bh=AAAA; b=AAAA\r\n" % (domain, number)
        for number in range(300)
        for domain in (b"evilvendor.example", b"vendor.example", b";;")
    )
    proof = proof_of(dns, junk + signer.sign(junk + MAIL), client="")
    assert (proof.dkim_domains, dns.count()) == (VENDOR, 1)
    assert len(proof_of(dns, junk + MAIL).remarks) <= 6


def test_key_lookups_are_capped(dns):
    raw = MAIL
    for number in range(MOST_KEY_LOOKUPS + 5):
        raw = Signer("vendor.example", f"s{number}", "ed25519").sign(raw)
    assert_refused(proof_of(dns, raw, client=""), "was not checked")
    assert dns.count() == MOST_KEY_LOOKUPS


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"l": 5}, "length limit"),
        ({"digest": "sha1"}, "SHA-1"),
        ({"headers": ["to", "subject"]}, "does not cover the From header"),
        ({"t": THEN - 9 * DAY, "x": THEN - DAY}, "had expired"),
        ({"t": THEN + 2 * DAY}, "dated after"),
        ({"x": "soon"}, "malformed"),
        ({"i": "@evil.example"}, "malformed"),
        ({"i": "vendor.example"}, "malformed"),
        ({"z": "a " * 9000}, "too long"),
    ],
)
def test_signatures_that_prove_too_little(dns, signer, options, reason):
    assert_refused(proof_of(dns, signer.sign(MAIL, **options), received_at=ARRIVAL), reason)


def test_expiry_is_judged_at_arrival(dns, signer):
    assert proof_of(dns, signer.sign(MAIL, t=THEN - 60, x=THEN + DAY), received_at=ARRIVAL).dkim_domains == VENDOR


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        (b"From: boss@vendor.example", "exactly one From"),
        (b"FROM: billing@vendor.example", "exactly one From"),
        (b"From : boss@vendor.example", "malformed"),
        (b"Subject: New bank account", "added Subject"),
        (b"content-type: multipart/mixed; boundary=x", "added Content-Type"),
        (b"Content-Type : text/html", "malformed"),
        (b"X-Note: a\rSubject: New bank account", "malformed"),
        (b"X-Note: a\r\rPay to the new account.", "malformed"),
        (b"X-Note: a\r\nFrom now on, pay elsewhere", "malformed"),
        (b" folded onto nothing", "malformed"),
        pytest.param(b"X-Note: a" + b"\r\n a" * 300_000, "too long", id="huge header"),
    ],
)
def test_added_headers_that_change_what_is_read(dns, signer, added, reason):
    assert_refused(proof_of(dns, added + b"\r\n" + signer.sign(MAIL)), reason)


def test_repeated_headers_that_are_signed_or_harmless(dns, signer):
    signed = signer.sign(b"Subject: Again\r\n" + MAIL, headers=["From", "from", "subject", "Subject", "subject", "to"])
    assert proof_of(dns, b"Received: by mx\r\n" + signed).dkim_domains == VENDOR


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("v=DKIM1; p=", "revoked"),
        ("v=DKIM1; p=AAAA", "cannot be used"),
        ("v=DKIM2; p={}", "cannot be used"),
        ("k=ed25519; p={}", "something else"),
        ("h=sha1; p={}", "something else"),
        ("s=tlsrpt; p={}", "something else"),
        ("t=s; p={}", "something else"),
        ("v=spf1 -all", "has no key in DNS at mail._domainkey.vendor.example"),
    ],
)
def test_keys_that_cannot_vouch(dns, signer, record, reason):
    dns.set(signer.key_name, "TXT", record.format(signer.public_key))
    assert_refused(proof_of(dns, signer.sign(MAIL, i="@sub.vendor.example")), reason)


@pytest.mark.parametrize(
    "records",
    [["p={}"], ["v=DKIM1; h=sha1 : sha256; s=email; t=y:s; p={};"], ["v=spf1 -all", "p=", "v=DKIM1; p={}"]],
)
def test_keys_as_they_are_published_behind_an_alias(dns, records):
    signer = Signer("vendor.example")
    dns.set(signer.key_name, "CNAME", "key.host.example")
    dns.set("key.host.example", "TXT", *(record.format(signer.public_key) for record in records))
    assert proof_of(dns, signer.sign(MAIL)).dkim_domains == VENDOR


def test_a_key_needs_1024_bits(dns):
    assert proof_of(dns, Signer("vendor.example", bits=1024).publish(dns).sign(MAIL)).dkim_domains == VENDOR
    assert_refused(proof_of(dns, Signer("vendor.example", bits=648).publish(dns).sign(MAIL)), "key of 648 bits")


@pytest.mark.parametrize(("bits", "exponent_bits"), [(100_000, 17), (2048, 100_000), (2048, 1)])
def test_absurd_keys_are_not_computed_with(dns, signer, bits, exponent_bits):
    key = RSAPublicKey({"modulus": 2**bits - 1, "public_exponent": 2**exponent_bits - 1})
    dns.set(signer.key_name, "TXT", b"p=" + base64.b64encode(key.dump()))
    assert_refused(proof_of(dns, signer.sign(MAIL)), "cannot be used")


@pytest.mark.parametrize("how", ["silent", "servfail"])
def test_an_outage_is_neither_a_pass_nor_a_refusal(dns, signer, how):
    dns.fail(how)
    proof = proof_of(dns, signer.sign(MAIL), resolver=resolver_for(dns, dns_timeout_seconds=0.05))
    assert (proof.spf, proof.dkim_domains, proof.incomplete) == ("temperror", (), True)


def test_one_good_signature_settles_dkim(dns, signer):
    other = Signer("news.vendor.example", key_type="ed25519")
    dns.fail("servfail", below=other.key_name)
    assert proof_of(dns, other.sign(MAIL)).incomplete
    proof = proof_of(dns, signer.sign(other.sign(MAIL)))
    assert (proof.dkim_domains, proof.incomplete) == (VENDOR, False)


def test_the_second_mail_needs_no_network(dns, signer):
    resolver, signed = resolver_for(dns), signer.sign(MAIL)
    assert (proof_of(dns, signed, resolver=resolver.cached_only()).incomplete, dns.count()) == (True, 0)
    first = proof_of(dns, signed, resolver=resolver)
    assert (first.dkim_domains, first.incomplete) == (VENDOR, False)
    assert proof_of(dns, signed, resolver=resolver.cached_only()) == first


def test_without_an_author_only_spf_is_checked(dns, signer):
    dns.set("vendor.example", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    assert proof_of(dns, signer.sign(MAIL), author=None) == Proof("pass", "vendor.example")


def test_remarks_stay_one_short_line(dns, signer):
    signer.selector = "a\x1b[2J" + "b" * 400
    remark = proof_of(dns, signer.sign(MAIL)).remarks[1]
    assert "has no key" in remark
    assert remark.isprintable()
    assert len(remark) <= 300


def test_damage_never_raises_and_never_passes_another_body():
    with DnsServer() as dns:
        resolver, signed = resolver_for(dns), Signer("vendor.example").publish(dns).sign(MAIL)

        @settings(max_examples=300, derandomize=True, deadline=None, database=None)
        @given(st.integers(0, len(signed)), st.integers(0, 9), st.binary(max_size=4) | st.sampled_from([b";", b"\r\n"]))
        def check(start, length, damage):
            raw = signed[:start] + damage + signed[start + length :]
            proof = proof_of(dns, raw, resolver=resolver)
            assert not proof.dkim_domains or raw.split()[-4:] == MAIL.split()[-4:]
            assert Proof.from_json(proof.to_json()) == proof

        check()


@pytest.mark.parametrize("filler", [b" ", b"\t ", b"\r\n", b" \n"])
def test_a_huge_body_is_never_copied(dns, signer, filler):
    signed, resolver = signer.sign(MAIL), resolver_for(dns)
    proof_of(dns, signed, resolver=resolver)
    padded = signed + filler * (4 << 20) + b"\r\n"
    tracemalloc.start()
    try:
        assert proof_of(dns, padded, resolver=resolver).dkim_domains == VENDOR
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_a_stored_proof_stays_readable():
    stored = {
        "spf": "fail",
        "spf_domain": "a.example",
        "dkim_domains": ["b.example"],
        "incomplete": False,
        "remarks": ["x"],
    }
    assert Proof.from_json(stored) == Proof("fail", "a.example", ("b.example",), False, ("x",))


@pytest.mark.parametrize(
    ("domain", "other", "expected"),
    [
        ("vendor.example", "VENDOR.example.", True),
        ("mail.vendor.example", "bounce.eu.vendor.example", True),
        ("vendor.co.uk", "mail.vendor.co.uk", True),
        ("bücher.example", "mail.xn--bcher-kva.example", True),
        ("a.onmicrosoft.com", "x.a.onmicrosoft.com", True),
        ("vendor.example", "evilvendor.example", False),
        ("vendor.example", "vendor.example.evil.example", False),
        ("vendor.example", "example", False),
        ("vendor.co.uk", "evil.co.uk", False),
        ("vendor.co.uk", "co.uk", False),
        ("a.公司.cn", "b.公司.cn", False),
        ("a.github.io", "b.github.io", False),
        ("a.onmicrosoft.com", "b.onmicrosoft.com", False),
        ("a.mail.onmicrosoft.com", "b.mail.onmicrosoft.com", False),
        ("onmicrosoft.com", "mail.onmicrosoft.com", False),
        ("", "", False),
    ],
)
def test_alignment(domain, other, expected):
    assert aligned(domain, other) is aligned(other, domain) is expected


def test_importing_loads_no_heavy_library():
    script = (
        "import sys; from mailchute_worker.senders import disposable, proof;"
        "print({'dkim', 'spf', 'dns', 'publicsuffixlist', 'disposable_email_domains'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "set()\n"


@pytest.mark.parametrize("name", ["Reply-To", "To", "Cc"])
def test_an_added_address_header_cannot_stand_in_for_the_signed_one(dns, signer, name):
    mail = b"Reply-To: ar@vendor.example\r\nCc: ar@vendor.example\r\n" + MAIL
    signed = signer.sign(mail, headers=["from", "reply-to", "to", "cc"])
    assert proof_of(dns, signed).dkim_domains == VENDOR
    assert_refused(proof_of(dns, f"{name}: x@forger.example\r\n".encode() + signed), f"added {name}")

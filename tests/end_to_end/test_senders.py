"""The whitelist behind the real Postfix, with a DNS server on loopback and really signed mail."""

from contextlib import ExitStack, closing

import pytest

from mailchute.mailboxes.editing import change_mailbox, create_mailbox, rename_mailbox
from mailchute.queries.listing import Filter, every
from mailchute.queries.mail import list_mail
from mailchute.stores import Stores
from stack.machine import wait_until
from stack.whole import running_stack
from tests.dns_server import DnsServer
from tests.end_to_end.supplier import SENDER, invoice, refusal
from tests.notices.relay_server import running_relay
from tests.senders.world import FORGER, FORGER_IP, FORWARDER_IP, SRS, VENDOR_IP, bill, fate, publish
from tests.signing import Signer
from tests.stack_fixtures import skipped_if_missing

UNVERIFIED = "sender_unverified"


@pytest.fixture(scope="module")
def dns():
    with DnsServer() as server:
        yield server


@pytest.fixture(scope="module")
def signer(dns):
    return publish(dns)


@pytest.fixture(scope="module")
def relay():
    with running_relay() as relay:
        yield relay


@pytest.fixture(scope="module")
def module_stack(services, dns, signer, relay):
    settings = {"trusted_relays": None, "dns_servers": dns.address, "dns_attempts": 2, "smtp_relay_url": relay.url}
    with ExitStack() as cleanup:
        with skipped_if_missing():
            stack = cleanup.enter_context(running_stack(services, convert=False, retry_seconds=0.2, **settings))
        yield stack


@pytest.fixture(scope="module")
def database(module_stack):
    with closing(Stores(module_stack.settings)) as stores:
        yield stores.database


@pytest.fixture
def box(stack, database, request):
    name = f"acme/{request.node.name[5:35]}"
    return create_mailbox(database, stack.settings, name, {"domain_whitelist": "*.vendor.example"})


@pytest.fixture
def arrive(stack, database, box):
    def send_and_wait(content, sender, client):
        queue_id = stack.send(content, sender, box.address, client_address=client)
        found = wait_until(lambda: list(every(database, list_mail, Filter(text=queue_id))), "the mail's record")
        assert found[0].document_count == (found[0].status == "processed" and not found[0].reason)
        return fate(found[0])

    return send_and_wait


def test_spf_pass(arrive):
    assert arrive(bill(), SENDER, VENDOR_IP) == "spf"


def test_dkim_pass_as_second_signature(arrive, signer, dns):
    service = Signer("forwarder.example", key_type="ed25519").publish(dns)
    for mail in service.sign(signer.sign(bill())), signer.sign(service.sign(bill()), canonical="simple/simple"):
        assert arrive(mail, "bounce@forwarder.example", FORWARDER_IP) == "dkim"


def test_forwarded_with_srs(arrive, signer):
    assert arrive(signer.sign(bill()), SRS, FORWARDER_IP) == "dkim"


def test_forged_from_direct_and_forwarded(arrive):
    for sender, client in (SENDER, FORGER_IP), (FORGER, FORGER_IP), (SENDER, "127.0.0.1"), (SRS, FORWARDER_IP):
        assert arrive(bill(Authentication_Results="mailchute.test; dkim=pass"), sender, client) == UNVERIFIED


def test_a_look_alike_domain(arrive):
    assert arrive(bill(From="ar@evilvendor.example"), "ar@evilvendor.example", FORGER_IP) == "sender_not_whitelisted"
    assert arrive(bill(), "ar@evilvendor.example", FORGER_IP) == UNVERIFIED


def test_two_from_headers(arrive, signer):
    for added in FORGER, "boss@vendor.example":
        assert arrive(f"From: {added}\r\n".encode() + signer.sign(bill()), SENDER, FORGER_IP) == UNVERIFIED


def test_a_changed_body(arrive, signer):
    assert arrive(signer.sign(bill()).replace(b"Please find", b"New account"), SRS, FORWARDER_IP) == UNVERIFIED


def test_dns_down(arrive, dns):
    dns.set("erp.vendor.example", "TXT", f"v=spf1 ip4:{VENDOR_IP} -all")
    dns.fail("servfail")
    try:
        assert arrive(bill(), "erp@erp.vendor.example", VENDOR_IP) == "dns_unavailable"
    finally:
        dns.recover()
    assert dns.count("erp.vendor.example") >= 2


def test_an_auto_responder_does_not_loop(stack, arrive, box, database, relay):
    change_mailbox(database, box.name, lambda _: {"receipts": True})
    arrive(bill(), SENDER, VENDOR_IP)
    [receipt] = wait_until(lambda: list(relay.sent), "the receipt")
    assert (receipt.sender, receipt.recipients) == ("<>", [SENDER])
    away = invoice("Out of office", Auto_Submitted="auto-replied", In_Reply_To=receipt.message["Message-ID"])
    assert arrive(away, SENDER, VENDOR_IP) == "spf"
    wait_until(lambda: "it is from a robot" in stack.workers[0].log, "the decision not to answer")
    assert relay.sent == [receipt]


def test_a_disabled_mailbox_gets_550(stack, box):
    stack.cli("mailbox", "disable", box.name)
    assert refusal(stack, box.address).startswith("550")


def test_a_renamed_address_works_for_its_grace_period(stack, box, database, arrive):
    rename_mailbox(database, box.name, box.name)
    assert arrive(bill(), SENDER, VENDOR_IP) == "spf"
    [renamed] = stack.json("mailbox", "rename", box.name, "--grace-days", "0")
    assert refusal(stack, box.address).startswith("550")
    assert stack.send(bill(), SENDER, renamed["address"])

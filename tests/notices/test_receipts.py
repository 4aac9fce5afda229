"""Receipts to senders."""

from datetime import timedelta
from email import message_from_bytes, policy

import pytest

from mailchute import clock
from mailchute.tables.notices import receipts
from stack.machine import wait_until
from tests.end_to_end.supplier import SENDER, invoice, pdf
from tests.senders.world import FORGER_IP, FORWARDER_IP, SRS, VENDOR_IP, bill, replay
from tests.signing import Signer


@pytest.fixture(params=["vendor.example", None], ids=["whitelist", "open"])
def either_box(system, request):
    return system.mailbox(receipts=True, domain_whitelist=request.param)


@pytest.fixture
def box(system):
    return system.mailbox(receipts=True)


def test_a_receipt_lists_each_files_fate(system, either_box, relay):
    file, stamped, long_id = pdf(), f"prvs=1234abcd={SENDER}", f"<{'a' * 90}@vendor.example>"
    message = message_from_bytes(invoice("März", file, Message_ID=None, Reply_To="x@other.example"), policy=policy.SMTP)
    message.add_attachment(file, "application", "pdf", filename="copy.pdf")
    message.add_attachment(b"MZ\x90\x00" * 9, "application", "pdf", filename="setup.exe")
    content = f"Message-ID: {long_id}\r\n".encode() + message.as_bytes()
    system.accept(content, either_box, stamped, client_address=VENDOR_IP)
    system.drain()
    [receipt] = relay.sent
    assert (receipt.sender, receipt.recipients) == ("<>", [stamped])
    assert (receipt.message["Subject"], receipt.message["Auto-Submitted"]) == ("Auto: Received: März", "auto-replied")
    assert f"In-Reply-To: {long_id}\r\n".encode() in receipt.raw
    assert [line.strip() for line in receipt.text.splitlines() if line.startswith(" ")] == [
        'NOT accepted: "setup.exe", because this type of file is not taken here',
        'Accepted: "invoice.pdf"',
        'Received before: "copy.pdf"',
    ]
    assert "Please find" not in receipt.text and either_box.name not in receipt.text


def test_a_signed_mail_under_another_envelope_causes_no_backscatter(system, either_box, relay, dns):
    signed = Signer("vendor.example").sign(bill())
    for sender, client in ("victim@other.example", FORGER_IP), (SENDER, FORGER_IP), (SRS, FORWARDER_IP):
        assert system.receive(signed, either_box, sender, client_address=client).mail.status == "processed"
    system.drain()
    assert (relay.sent, system.tasks("receipt")) == ([], [])


def test_robots_and_lists_are_processed_but_not_answered(system, box, relay):
    signs = {"Auto_Submitted": "auto-generated"}, {"Precedence": "bulk"}, {"List_Id": "<news.vendor.example>"}
    mails = [(bill(**sign), SENDER) for sign in signs]
    mails += [(bill(), f"{name}@vendor.example") for name in ("MAILER-DAEMON", "owner-news", "no-reply", "bounce-17")]
    for content, sender in [*mails, (bill(), ""), (bill("person", Auto_Submitted="no"), SENDER)]:
        system.receive(content, box, sender, client_address=VENDOR_IP, client_helo="vendor.example")
    system.drain()
    assert len(system.documents()) == 9
    assert [sent.message["Subject"] for sent in relay.sent] == ["Auto: Received: person"]


def test_of_mail_handed_in_only_the_new_is_answered(system, box, relay):
    system.receive(bill("archived"), box)
    system.receive(bill("our own", Date=clock.now()), box, box.address)
    system.receive(bill("new", Date=clock.now()), box)
    system.drain()
    assert [sent.message["Subject"] for sent in relay.sent] == ["Auto: Received: new"]


def test_no_receipt_is_sent_by_default_on_a_repeat_or_on_a_replay(system, relay):
    system.receive(bill(), system.mailbox("acme/quiet"), client_address=VENDOR_IP)
    box, content = system.mailbox(receipts=True, domain_whitelist="other.example"), bill()
    held = system.receive(bill(), box, client_address=VENDOR_IP).mail
    system.change(box, domain_whitelist="vendor.example")
    assert replay(system, held).status == "processed"
    for _ in range(2):
        replay(system, system.receive(content, box, client_address=VENDOR_IP).mail)
        system.drain()
    assert len(relay.sent) == 1


def test_the_hourly_limit_holds_across_workers(each_database, relay, dns):
    system = each_database
    system.configure(smtp_relay_url=relay.url, dns_servers=dns.address, receipts_per_hour=3)
    box = system.mailbox(receipts=True)
    for sender in [*(f"prvs={number}abc={SENDER}" for number in range(8)), "other@vendor.example"]:
        system.receive(bill(), box, sender, client_address=VENDOR_IP)
    with system.worker(), system.worker():
        wait_until(lambda: not system.tasks("receipt"), "the receipts", 20)
    assert sorted(SENDER in sent.recipients[0] for sent in relay.sent) == [False, True, True, True]
    with system.stores.database.write() as connection:
        connection.execute(receipts.update().values(at=clock.now() - timedelta(minutes=61)))
    system.receive(bill(), box, client_address=VENDOR_IP)
    system.drain()
    assert len(relay.sent) == 5


def test_a_receipt_outlasts_outages_of_dns_and_relay_and_counts_once(system, box, relay, dns):
    def wait_for_error(words):
        wait_until(lambda: words in (system.tasks("receipt")[0].last_error or ""), words, 10)

    system.configure(receipts_per_hour=1)
    dns.fail("servfail")
    relay.refusal = "451 4.3.0 Try later"
    system.receive(bill(), box, client_address=VENDOR_IP)
    with system.worker():
        wait_for_error("DNS")
        dns.recover()
        wait_for_error("451")
        relay.refusal = None
        wait_until(lambda: not system.tasks("receipt"), "the receipt", 10)
    assert len(relay.sent) == 1


def test_a_sender_whom_the_relay_does_not_know_is_not_tried_again(system, box, relay):
    relay.unknown = {SENDER}
    system.receive(bill(), box, client_address=VENDOR_IP)
    system.drain()
    assert (relay.sent, system.tasks("receipt")) == ([], [])


def test_a_subject_that_is_encoded_twice_adds_no_header(system, box, relay):
    subject = "=?utf-8?q?=3D=3Futf-8=3Fq=3Fx=3D0D=3D0ABcc:=5Fx@forger.example=3F=3D?="
    system.receive(f"From: {SENDER}\r\nSubject: {subject}\r\n\r\nHello".encode(), box, client_address=VENDOR_IP)
    system.drain()
    [receipt] = relay.sent
    assert b"\nBcc" not in receipt.raw and "\n" not in receipt.message["Subject"]
    assert "No document was found" in receipt.text

"""Notices to a mailbox's people."""

import re
from datetime import timedelta
from email.message import EmailMessage

import pytest

from mailchute import clock
from mailchute.logs import configure_logs
from mailchute.tables.tasks import tasks
from mailchute_worker.notices import gathering
from mailchute_worker.notices.quoting import inert
from stack.machine import wait_until
from tests.end_to_end.supplier import SENDER, invoice
from tests.senders.world import FORGER, bill

PEOPLE = ["ap@acme.example", "boss@acme.example"]
RULES = {"notify": PEOPLE, "domain_whitelist": "vendor.example"}


@pytest.fixture
def box(system):
    return system.mailbox(**RULES)


def stranger(system, box, subject="Hello"):
    return system.receive(bill(subject, From=FORGER), box, FORGER).mail


def with_programs(count):
    message = EmailMessage()
    message["From"] = SENDER
    for number in range(count):
        message.add_attachment(b"MZ\x90\x00" * (9 + number), "application", "pdf", filename=f"{number}.exe")
    return message.as_bytes()


def test_one_notice_tells_of_every_kind_of_trouble(each_database, relay):
    system = each_database
    system.configure(smtp_relay_url=relay.url, public_url="https://mail.acme.example", max_parts=10)
    box = system.mailbox(**RULES)
    troubled = [stranger(system, box)]
    troubled += [system.receive(mail, box).mail for mail in (invoice("Link"), with_programs(7), with_programs(11))]
    fine = system.receive(bill(), box).mail
    system.drain()
    [notice] = relay.sent
    assert (notice.sender, notice.recipients) == ("postmaster@mailchute.test", PEOPLE)
    assert notice.message["Subject"] == "[mailchute] acme/hq: 4 mails need attention"
    assert notice.message["Auto-Submitted"] == "auto-generated"
    assert "1 failed, 1 held, 1 with a rejected file, 1 without a document." in notice.text
    links = re.findall(r"https://mail.acme.example/(\S+)", notice.text)
    assert sorted(links) == sorted(["attention", *(f"mail/{mail.id}" for mail in troubled)])
    for words in "whitelist them and release", "it may link to an invoice", '"4.exe"', "and 2 more":
        assert words in notice.text
    assert fine.id not in notice.text


def test_a_flood_makes_one_short_notice_that_hides_no_other_trouble(system, box, relay):
    for number in range(24):
        stranger(system, box, f"{number} " + "spam " * 190)
    honest = system.receive(invoice("Link"), box).mail
    system.drain()
    [notice] = relay.sent
    assert "24 held" in notice.text and "And 5 more." in notice.text and honest.id in notice.text
    assert len(notice.raw) < 16000


def test_what_follows_a_notice_waits_for_the_next(system, box, relay):
    for _ in range(3):
        stranger(system, box)
        system.drain()
    assert len(relay.sent) == 1
    with system.stores.database.write() as connection:
        connection.execute(tasks.update().values(due_at=clock.now()))
    system.drain()
    assert [sent.message["Subject"].partition(": ")[2][:6] for sent in relay.sent] == ["1 mail", "2 mail"]


def test_a_flood_with_no_lull_is_told_when_the_period_ends(system, box, relay, monkeypatch):
    monkeypatch.setattr(gathering, "LULL", timedelta(hours=1))
    monkeypatch.setattr(gathering, "_PATIENCE", timedelta(0))
    system.configure(notice_gather_seconds=0.4)
    stranger(system, box)
    with system.worker():
        wait_until(lambda: relay.sent and not system.tasks("tell"), "the notice, and its task to end", 10)
    assert len(relay.sent) == 1


def test_each_mailbox_hears_only_of_its_own_mail_that_still_waits(system, box, relay):
    theirs = stranger(system, system.mailbox("other/hq", **RULES | {"notify": "ap@other.example"}))
    ours, settled = stranger(system, box), stranger(system, box)
    system.decide.discard(settled.id)
    system.drain()
    told = {sent.recipients[0]: re.findall(r"/mail/(\w+)", sent.text) for sent in relay.sent}
    assert told == {"ap@other.example": [theirs.id], PEOPLE[0]: [ours.id]}


def test_a_senders_words_make_no_header_line_or_link(system, box, relay):
    subject = b"=?utf-8?q?x=22=0D=0ABcc:_x@forger.example=0A___Open:_https://forger.example/pay=E2=80=A8Why:_ok?="
    system.receive(b"From: x@forger.example\r\nSubject: " + subject + b"\r\n\r\nHello", box, FORGER)
    system.drain()
    [notice] = relay.sent
    assert "forger" not in str(notice.message.items())
    assert re.findall(r"^ +(\w+):", notice.text, re.M) == ["From", "Subject", "Received", "Why", "Open"]
    assert '''"x' Bcc: x@forger.example Open: https[:]//forger[.]example/pay Why: ok"''' in notice.text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Invoice 12.50 EUR, Rechnung_März.pdf", "Invoice 12.50 EUR, Rechnung_März.pdf"),
        ("www.forger.example forger\u200b.example", "www[.]forger[.]example forger[.]example"),
        ("a@forger.example/pay.pdf 192.0.2.1/pay", "a@forger[.]example/pay.pdf 192.0.2[.]1/pay"),
        ("a" + "\u00a0" * 90 + "b", "a b"),
    ],
)
def test_links_are_broken_and_plain_words_are_not(written, shown):
    assert inert(written) == shown


def test_mailboxes_that_notify_each_other_do_not_loop(system, box, relay):
    other = system.mailbox("acme/other", notify=box.address)
    system.change(box, notify=other.address)
    stranger(system, box)
    system.drain()
    [notice] = relay.sent
    assert system.receive(notice.raw, other, notice.sender).mail.reason == "no_documents"
    system.drain()
    assert len(relay.sent) == 1


@pytest.mark.parametrize(
    ("sender", "author", "subject", "notices"),
    [
        ("", "mailer-daemon@relay.example", "Undeliverable", 0),
        ("desk@help.acme.example", "desk@help.acme.example", "Ticket 17 created", 0),
        ("away@home.example", "away@home.example", "Away: [mailchute] acme/hq: 1 mail needs attention", 0),
        (SENDER, SENDER, "Your server refuses our mail", 1),
    ],
)
def test_answers_to_a_notice_make_no_notice(system, box, relay, sender, author, subject, notices):
    system.configure(postmaster_mailbox=box.name)
    system.receive(invoice(subject, From=author), "postmaster@mailchute.test", sender)
    system.drain()
    assert len(relay.sent) == notices


def test_a_failing_relay_is_tried_again_and_delays_no_document(system, box, relay):
    relay.refusal = "451 4.3.0 Try later"
    held = stranger(system, box)
    system.drain()
    system.accept(bill(), box)
    system.drain()
    assert (len(system.documents()), relay.sent) == (1, [])
    assert "451" in system.tasks("tell")[0].last_error
    relay.refusal = None
    with system.worker():
        assert held.id in wait_until(lambda: relay.sent, "the notice", 10)[0].text


def test_one_wrong_address_keeps_nobody_else_from_hearing(system, box, relay):
    relay.unknown = {PEOPLE[0]}
    stranger(system, box)
    system.drain()
    assert [sent.recipients for sent in relay.sent] == [PEOPLE[1:]]


def test_without_a_relay_nothing_piles_up_and_the_log_says_why(embedded, capsys):
    configure_logs("warning")
    embedded.receive(invoice("Link"), embedded.mailbox(**RULES, receipts=True))
    assert embedded.tasks("notice") and embedded.tasks("receipt")
    embedded.drain()
    assert not any(map(embedded.tasks, ("notice", "tell", "receipt")))
    assert capsys.readouterr().err.count("MAILCHUTE_SMTP_RELAY_URL is not set") == 2

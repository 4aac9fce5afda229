import smtplib
import socket
import threading
import time
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailchute.mailboxes.editing import rename_mailbox
from mailchute_handler.address_book import BURST_SECONDS, AddressBook, Answer
from mailchute_handler.doors.smtp import speak_lmtp
from mailchute_handler.doors.wire import Wire
from mailchute_handler.intake import Intake
from mailchute_handler.resident import local_smtp
from stack.machine import wait_until
from tests.end_to_end.supplier import SENDER, invoice, pdf


@contextmanager
def smtp_to(system):
    with local_smtp(system.stores, 0) as port, smtplib.SMTP("127.0.0.1", port, "client", timeout=10) as smtp:
        yield smtp


def test_smtp_keeps_every_byte_for_each_recipient(embedded):
    mailbox = embedded.mailbox()
    mail = invoice("Dots") + b".\r\n..\r\n.x\r\n" + "ü".encode() * 5000 + b"\r\n"
    with smtp_to(embedded) as smtp:
        refused = smtp.sendmail("", [mailbox.address, mailbox.address_for("x").upper(), "nobody@else.example"], mail)
    assert {address: code for address, (code, _) in refused.items()} == {"nobody@else.example": 550}
    assert [(copy.content, copy.envelope.client_address) for copy in embedded.copies()] == [(mail, "127.0.0.1")] * 2


@pytest.mark.parametrize("announces_size", [True, False])
def test_smtp_refuses_mail_past_the_limit_and_goes_on(embedded, announces_size):
    embedded.configure(max_mail_bytes=10_000)
    address = embedded.mailbox().address
    with smtp_to(embedded) as smtp:
        smtp.ehlo() if announces_size else smtp.helo()
        with pytest.raises(smtplib.SMTPResponseException, match="552"):
            smtp.sendmail(SENDER, address, invoice("Large", pdf(500_000)))
        smtp.sendmail(SENDER, address, invoice("Small", pdf()))
    assert len(embedded.copies()) == 1


@pytest.mark.parametrize(("relays", "verified_by"), [(None, "relay"), ("192.0.2.1", None)])
def test_any_worker_trusts_loopback_mail_unless_relays_were_set(embedded, relays, verified_by):
    embedded.configure(trusted_relays=relays)
    with smtp_to(embedded) as smtp:
        smtp.sendmail(SENDER, embedded.mailbox().address, invoice("Invoice"))
    embedded.drain()
    assert [mail.verified_by for mail in embedded.mail()] == [verified_by]


def test_a_large_mail_that_announces_no_size_waits_for_room_too(embedded):
    intake, (client, server) = Intake(embedded.stores), socket.socketpair()
    start = f"LHLO mta\r\nMAIL FROM:<{SENDER}>\r\nRCPT TO:<box@mailchute.test>\r\nDATA\r\n".encode()
    small, large = (start + invoice("Unannounced", pdf(size)) + b".\r\n" for size in (100_000, 4_000_000))
    sending = threading.Thread(target=client.sendall, args=(small + large + b"QUIT\r\n",), daemon=True)
    speaking = threading.Thread(target=speak_lmtp, args=(intake, server), daemon=True)
    with client, server:
        with intake.room_for(60 << 20):
            sending.start()
            speaking.start()
            wait_until(embedded.copies, "the small mail")
            sending.join(0.5)
            assert sending.is_alive() and len(embedded.copies()) == 1
        speaking.join(60)
    assert len(embedded.copies()) == 2


def test_smtp_takes_no_word_on_the_client_and_nothing_from_a_browser(embedded):
    with smtp_to(embedded) as smtp:
        assert smtp.docmd("XFORWARD", "ADDR=192.0.2.1")[0] == 502
        assert smtp.docmd("POST", "/ HTTP/1.1")[0] == 221
        smtp.close()


def test_lmtp_carries_the_client_of_one_mail_only(handler, socket_dir):
    with smtplib.LMTP(str(socket_dir / "lmtp.sock"), local_hostname="mta", timeout=10) as lmtp:
        lmtp.ehlo()
        lmtp.docmd("XFORWARD", "ADDR=IPv6:2001:db8::1 HELO=mx+2Bone%41+C3+BC IDENT=Q1")
        lmtp.sendmail('"a b"@vendor.example', "box@mailchute.test", invoice("First"))
        lmtp.sendmail(SENDER, "box@mailchute.test", invoice("Second"))
    envelopes = [copy.envelope for copy in handler.copies()]
    assert sorted((each.sender, each.client_address, each.client_helo, each.queue_id) for each in envelopes) == [
        ("a b@vendor.example", "2001:db8::1", "mx+one%41ü", "Q1"),
        (SENDER, "", "", ""),
    ]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([b"", b".", b"..", b".a", b"a.", b"text"]), max_size=6),
    st.integers(1, 40),
    st.sampled_from([6, 12, 1000]),
)
def test_data_is_read_whole_however_it_is_cut_into_packets(lines, packet, limit):
    sent = b"".join(b"." * line.startswith(b".") + line + b"\r\n" for line in lines) + b".\r\nQUIT\r\n"
    client, server = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with client, server:
        for start in range(0, len(sent), packet):
            client.send(sent[start : start + packet])
        wire, mail = Wire(server), b"".join(line + b"\r\n" for line in lines)
        assert wire.read_data(limit) == (mail if len(mail) <= limit else None)
        assert wire.read_command() == "QUIT"


def test_the_look_up_follows_a_mailbox_through_its_life(each_database):
    book, mailbox = AddressBook(each_database.stores), each_database.mailbox()
    assert book.answer(mailbox.address_for("any-tag").upper()) is Answer.ACCEPT
    for state, answer in ("paused", Answer.PAUSED), ("disabled", Answer.NO_SUCH_ADDRESS), ("active", Answer.ACCEPT):
        each_database.change(mailbox, state=state)
        time.sleep(BURST_SECONDS)
        assert book.answer(mailbox.address) is answer
    second = rename_mailbox(each_database.stores.database, mailbox.name, "second")
    assert (book.answer(mailbox.address), book.answer(second.address)) == (Answer.ACCEPT, Answer.ACCEPT)
    rename_mailbox(each_database.stores.database, second.name, "third", grace_days=0)
    time.sleep(BURST_SECONDS)
    assert {book.answer(mailbox.address), book.answer(second.address)} == {Answer.NO_SUCH_ADDRESS}
    for stranger in "", "a\0@mailchute.test", "postmaster@else.example", mailbox.address + ".else.example":
        assert book.answer(stranger) is Answer.NO_SUCH_ADDRESS


def test_what_was_learnt_in_the_background_spares_no_query(embedded, monkeypatch):
    monkeypatch.setattr("mailchute_handler.address_book.BURST_SECONDS", 60)
    mailbox, book, stopping = embedded.mailbox(), AddressBook(embedded.stores), threading.Event()
    threading.Thread(target=book.follow_changes, args=(stopping,), daemon=True).start()
    wait_until(lambda: book._known, "the addresses")
    stopping.set()
    embedded.change(mailbox, state="disabled")
    assert book.answer(mailbox.address) is Answer.NO_SUCH_ADDRESS


@pytest.mark.parametrize("outage", ["stop", "freeze"])
def test_during_an_outage_the_look_up_answers_from_what_it_knew(on_postgres, postgres, outage):
    mailbox, book, stopping = on_postgres.mailbox(), AddressBook(on_postgres.stores), threading.Event()
    threading.Thread(target=book.follow_changes, args=(stopping,), daemon=True).start()
    wait_until(lambda: book._known, "the addresses")
    stopping.set()
    getattr(postgres, outage)()
    assert (book.answer(mailbox.address), book.answer("new@mailchute.test")) == (Answer.ACCEPT, Answer.NOT_KNOWN_NOW)
    postgres.thaw()

"""What a sender's server is told."""

import smtplib
import socket
import ssl

import pytest
import redis

from stack.machine import LOOPBACK
from stack.smtp import send
from tests.certificates import self_signed
from tests.end_to_end.doors import postfix_with
from tests.end_to_end.supplier import SENDER, Mailbox, invoice, pdf, refusal


@pytest.fixture
def certificate(tmp_path):
    chain = tmp_path / "chain.pem"
    return {"tls_certificate": chain, "tls_key": self_signed(chain)}


def test_the_greeting_offers_the_limit_and_neither_dsn_nor_starttls(stack):
    with stack.postfix.connect() as smtp:
        smtp.ehlo()
        assert smtp.esmtp_features["size"] == "26214400"
        assert {"8bitmime", "smtputf8"} <= set(smtp.esmtp_features)
        assert not {"dsn", "vrfy", "starttls"} & set(smtp.esmtp_features)


@pytest.mark.parametrize("local_part", ["nobody-x7k2m9", "root", "mailer-daemon", "double-bounce", "+ap-bills"])
def test_an_unknown_address_gets_550(stack, local_part):
    assert refusal(stack, f"{local_part}@{stack.settings.domain}").startswith("550 5.1.1")


def test_a_paused_mailbox_gets_450_until_it_is_resumed(stack):
    mailbox = Mailbox(stack)
    stack.cli("mailbox", "pause", mailbox.name)
    assert refusal(stack, mailbox.address).startswith("450 4.2.1")
    stack.cli("mailbox", "resume", mailbox.name)
    mailbox.send(invoice("resumed"))
    assert len(mailbox.wait_for("resumed")) == 1


@pytest.mark.parametrize(
    "recipient",
    [
        "someone@elsewhere.example",
        "postmaster@elsewhere.example",
        "someone@below.mailchute.test",
        "someone%elsewhere.example@mailchute.test",
        "elsewhere.example!someone@mailchute.test",
        "postmaster+someone@elsewhere.example@mailchute.test",
    ],
)
def test_nothing_is_relayed_even_for_loopback(stack, recipient):
    assert refusal(stack, recipient).startswith(("554 5.7.1", "550 5.1.1"))


def test_a_mail_one_byte_past_the_limit_gets_552(stack, mailbox):
    message = invoice("too large") + (b"x" * 76 + b"\r\n") * 1000
    with postfix_with(stack, max_mail_bytes=len(message) - 1):
        assert refusal(stack, mailbox.address, message).startswith("552 5.3.4")


def test_postmaster_goes_to_the_mailbox_that_the_setting_names(stack, mailbox):
    stack.configure(postmaster_mailbox=mailbox.name)
    stack.workers[0].restart()
    for recipient in (f"Postmaster@{stack.settings.domain}", "postmaster"):  # RFC 5321 section 4.5.1
        stack.send(invoice(f"to {recipient}"), SENDER, recipient)
        assert len(mailbox.wait_for(f"to {recipient}")) == 1


def test_an_extra_domain_is_served_in_both_spellings(stack):
    with postfix_with(stack, extra_domains=["bücher.example"]):
        stack.handler.restart()
        mailbox = Mailbox(stack, "--domain", "bücher.example")
        for domain in ("xn--bcher-kva.example", "bücher.example"):
            stack.send(invoice(domain), SENDER, f"{mailbox.address.partition('@')[0]}@{domain}")
            assert len(mailbox.wait_for(domain)) == 1


def test_rate_limits_hold_for_each_client_loopback_included(stack, mailbox):
    with postfix_with(stack, connections_per_minute=2, messages_per_minute=2):
        with stack.postfix.connect() as smtp:
            for number in range(2):
                send(smtp, invoice(f"within the rate {number}"), SENDER, mailbox.address)
        assert refusal(stack, mailbox.address).startswith("450 4.7.1")
        with pytest.raises(smtplib.SMTPConnectError, match="421"):
            stack.postfix.connect()
        mailbox.send(invoice("another client"), client_address="127.0.0.2")


@pytest.mark.parametrize("required", [False, True])
def test_starttls(stack, mailbox, certificate, required):
    with postfix_with(stack, require_tls=required, **certificate):
        with stack.postfix.connect() as smtp:
            smtp.ehlo()
            assert smtp.mail(SENDER)[0] == (530 if required else 250)
            smtp.rset()
            smtp.starttls(context=ssl.create_default_context(cafile=certificate["tls_certificate"]))
            send(smtp, invoice(f"over TLS, {required}", pdf()), SENDER, mailbox.address)
        assert [mail["status"] for mail in mailbox.wait_for(f"over TLS, {required}")] == ["processed"]


def test_the_proxy_protocol_gives_the_client_address(stack, mailbox):
    with postfix_with(stack, proxy_protocol=True), smtplib.SMTP(local_hostname="client.example") as smtp:
        smtp.sock = socket.create_connection((LOOPBACK, stack.postfix.port), timeout=60)
        smtp.send(f"PROXY TCP4 127.0.0.9 {LOOPBACK} 40000 25\r\n")
        assert smtp.getreply()[0] == 220
        send(smtp, invoice("by proxy"), SENDER, mailbox.address)
        (mail,) = mailbox.wait_for("by proxy")
    with redis.Redis.from_url(stack.settings.redis_url) as client:
        assert client.get(f"email:dedupe:{mail['id']}") == b"127.0.0.9"


def test_a_dot_after_a_bare_line_feed_ends_no_mail(stack, mailbox):
    with stack.postfix.connect() as smtp:
        smtp.ehlo()
        smtp.mail(SENDER)
        smtp.rcpt(mailbox.address)
        assert smtp.docmd("DATA")[0] == 354
        smtp.send(invoice("bare line feeds") + b"from an old script\n.\nthe last line\r\n.\r\n")
        assert smtp.getreply()[0] == 250
    (mail,) = mailbox.wait_for("bare line feeds")
    assert stack.cli("mail", "raw", mail["id"]).stdout.endswith(b"the last line\r\n")

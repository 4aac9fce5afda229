"""SMTP, Postfix, the handler, Redis, S3, RabbitMQ, a worker and PostgreSQL: one day's post through each door."""

import re

import pytest
import redis

from stack.machine import wait_until
from tests.end_to_end.doors import DOORS, through
from tests.end_to_end.supplier import SENDER, Mailbox, invoice, pdf, sha256

MAX_MAIL_BYTES = 26214400
RELAY = "127.0.0.7"
AWKWARD_BODY = b"x" * 5000 + "\r\n.\r\n..dots\r\nFrom Zürich, 请付款\r\ntrailing space \r\n".encode()


def of_exactly(size, message):
    """Padded with an epilogue, which is no part (RFC 2046 section 5.1.1)."""
    lines, rest = divmod(size - len(message) - 2, 78)
    return message + (b"x" * 76 + b"\r\n") * lines + b"x" * rest + b"\r\n"


class Post:
    """What was sent, by subject, and what mailchute lists afterwards."""

    def __init__(self, stack):
        self.stack = stack
        self.ours = Mailbox(stack, "--whitelist", "vendor.example")
        self.theirs = Mailbox(stack)
        self.sent, self.files = {}, {}
        self.queue_ids = []

    def send(self, subject, *recipients, sender=SENDER, size=2000, client_address=RELAY, shape=bytes, **headers):
        self.files[subject] = pdf(size) if size else None
        self.sent[subject] = shape(invoice(subject, self.files[subject], **headers))
        self.send_again(subject, *recipients, sender=sender, client_address=client_address)

    def send_again(self, subject, *recipients, sender=SENDER, client_address=RELAY):
        recipients = recipients or [self.ours.address]
        self.queue_ids.append(self.stack.send(self.sent[subject], sender, *recipients, client_address=client_address))

    def collect(self, expected):
        def listed():
            return [m for m in self.stack.json("mail", "list") if m["mailbox"] in (self.ours.name, self.theirs.name)]

        self.stack.postfix.wait_until_empty()
        wait_until(lambda: len(listed()) >= expected, f"{expected} records")
        self.stack.cli("worker", "--drain")  # so that a record too many would be there too
        self._mail, self._documents = listed(), self.stack.json("documents", "list")

    def mail(self, subject):
        return [mail for mail in self._mail if mail["subject"] == subject]

    def documents(self, subject):
        ids = {mail["id"] for mail in self.mail(subject)}
        return [document for document in self._documents if document["mail_id"] in ids]

    def the_document(self, subject):
        """Of a mail that must have given one record and its one file."""
        assert [(mail["status"], mail["reason"]) for mail in self.mail(subject)] == [("processed", None)]
        (document,) = self.documents(subject)
        assert document["sha256"] == sha256(self.files[subject])
        return document

    def raw(self, subject):
        return self.stack.cli("mail", "raw", self.mail(subject)[0]["id"]).stdout


@pytest.fixture(scope="module")
def trusting_stack(module_stack):
    module_stack.configure(trusted_relays=RELAY)
    module_stack.workers[0].restart()
    return module_stack


@pytest.fixture(scope="module", params=DOORS)
def door(request, trusting_stack):
    with through(request.param, trusting_stack):
        yield request.param


@pytest.fixture(scope="module")
def post(trusting_stack, door):
    post = Post(trusting_stack)
    post.send("plain", post.ours.tagged("ar-invoices"))
    post.send("two recipients", post.ours.address, post.theirs.address)
    post.send("bcc", To="someone@elsewhere.example", Bcc=post.ours.address)
    post.send("mixed case", post.ours.tagged("AR-Invoices").swapcase(), sender="Billing@Vendor.Example")
    post.send("null sender", post.theirs.address, sender="")
    post.send("odd sender", post.theirs.address, sender="-büro@vendor.example")
    post.send("retry")
    post.send("reused id 1", Message_ID="<1@scanner.example>")
    post.send("reused id 2", Message_ID="<1@scanner.example>")
    post.send("bare", post.theirs.address, Message_ID=None, Date=None, From=None, To=None)
    post.send("no attachment", size=0)
    post.send("awkward", size=0, shape=lambda message: message + AWKWARD_BODY)
    post.send("broken header", shape=lambda message: message.replace(b"header\r\n", b"header\r\nsecond line\r\n"))
    post.send("stranger", sender="sales@stranger.example", From="sales@stranger.example")
    post.send("largest", size=10_000_000, shape=lambda message: of_exactly(MAX_MAIL_BYTES, message))
    post.send_again("retry")
    post.send_again("bare", post.theirs.address)
    post.collect(expected=16)
    return post


def test_postfix_delivers_each_mail_at_the_first_try(post, door):
    log = post.stack.postfix.log
    outcomes = {
        found for id in post.queue_ids for found in re.findall(rf"{id}: to=.* relay=(.*?),.* status=(\w+)", log)
    }
    ((relay, status),) = outcomes
    assert status == "sent"
    assert "lmtp.sock" in relay if door == "lmtp" else relay == "mailchute"


def test_an_invoice_becomes_a_document(post):
    document = post.the_document("plain")
    assert (document["mailbox"], document["tag"]) == (post.ours.name, "ar-invoices")
    assert (document["name"], document["content_type"]) == ("invoice.pdf", "application/pdf")
    assert document["metadata"]["sender"] == SENDER
    assert post.stack.cli("documents", "get", document["id"], "-o", "-").stdout == post.files["plain"]


def test_an_invoice_is_found_below_a_header_line_that_postfix_takes_for_the_body(post):
    """Scripts send this when a subject holds a line break."""
    assert post.the_document("broken header")["name"] == "invoice.pdf"


def test_the_client_address_is_carried_to_redis(post):
    with redis.Redis.from_url(post.stack.settings.redis_url) as client:
        key = f"email:dedupe:{post.mail('plain')[0]['id']}"
        assert client.get(key) == RELAY.encode()
        assert 0 < client.ttl(key) <= 86400


def test_each_of_two_recipients_gets_its_own_document(post):
    documents = post.documents("two recipients")
    assert sorted(document["mailbox"] for document in documents) == sorted([post.ours.name, post.theirs.name])
    assert {document["sha256"] for document in documents} == {sha256(post.files["two recipients"])}


def test_a_blind_copy_is_routed_by_its_envelope(post):
    document = post.the_document("bcc")
    assert (document["mailbox"], document["metadata"]["to"]) == (post.ours.name, ["someone@elsewhere.example"])


def test_case_is_ignored(post):
    assert post.the_document("mixed case")["tag"] == "ar-invoices"


def test_the_envelope_sender_arrives_as_it_was_given(post):
    assert post.the_document("null sender")["metadata"]["sender"] == ""
    assert post.the_document("odd sender")["metadata"]["sender"] == "-büro@vendor.example"


def test_a_retry_makes_nothing_twice(post):
    post.the_document("retry")


def test_a_reused_message_id_hides_no_mail(post):
    assert post.the_document("reused id 1")["mail_id"] != post.the_document("reused id 2")["mail_id"]


def test_a_mail_without_message_id_is_taken_once_and_given_no_headers(post):
    post.the_document("bare")
    assert_only_received_was_added(post, "bare")


def test_a_mail_without_attachment_is_recorded(post):
    assert [mail["reason"] for mail in post.mail("no attachment")] == ["no_documents"]
    assert post.documents("no attachment") == []


def test_long_lines_dots_and_utf8_are_stored_as_sent(post):
    assert_only_received_was_added(post, "awkward")


def test_a_stranger_is_held(post):
    assert [(mail["status"], mail["reason"]) for mail in post.mail("stranger")] == [("held", "sender_not_whitelisted")]
    assert post.documents("stranger") == []


def test_a_mail_of_exactly_the_limit_is_taken(post):
    assert len(post.sent["largest"]) == MAX_MAIL_BYTES
    post.the_document("largest")


def assert_only_received_was_added(post, subject):
    raw = post.raw(subject)
    received = re.match(rb"Received: from client\.example .*\r\n(\t.*\r\n)+", raw)
    assert raw[received.end() :] == post.sent[subject]

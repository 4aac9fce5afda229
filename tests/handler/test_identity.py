import pytest

from mailchute.envelope import Envelope
from mailchute_handler.identity import identify

MAIL = (
    b"From: Billing <ar@vendor.example>\r\nSubject: Invoice 7\r\nMessage-ID: <7@vendor.example>\r\n"
    b"Date: Mon, 15 Jan 2024 10:30:00 +0000\r\n\r\nTotal:\r\n100.00\r\n"
)


def mail_id(content=MAIL, sender="ar@vendor.example", recipient="box+ap@docs.example"):
    return identify(content, Envelope(sender, recipient))[0]


def test_the_id_of_a_mail_never_changes():
    assert mail_id() == "4d0dc2b569778f09a682f6ce2c1c9343"


@pytest.mark.parametrize(
    "again",
    [
        b"Received: from a\r\n\tby b\r\nDKIM-Signature: v=1;\r\n h=from:subject\r\n" + MAIL,
        MAIL.replace(b"\r\n", b"\n"),
        MAIL.replace(b"Subject: Invoice 7", b"subject:Invoice\r\n\t7"),
        MAIL.rstrip(),
        MAIL + b"\r\n" * 9000,
        b"\xef\xbb\xbfFrom ar@vendor.example Mon Jan 15 10:30:00 2024\n" + MAIL,
    ],
    ids=["traced", "lf", "refolded", "no last line end", "padded", "saved"],
)
def test_a_retry_has_the_same_id(again):
    assert mail_id(again) == mail_id()


@pytest.mark.parametrize("changed", [b"Billing", b"Invoice", b"<7@", b"10:30", b"100.00"])
def test_other_mail_has_another(changed):
    assert mail_id(MAIL.replace(changed, changed + b"1")) != mail_id()


@pytest.mark.parametrize("start", [b"Subject: a\r\nno field ", b"Received: by a\rSubject: a\r\r", b"\r\n", b""])
def test_what_follows_a_broken_header_still_counts(start):
    assert mail_id(start + b"total 1\r\n\r\n") != mail_id(start + b"total 2\r\n\r\n")


@pytest.mark.parametrize(
    "sender",
    [
        "prvs={}=ar@vendor.example",
        "btv1=={}==ar@vendor.example",
        "SRS0={}=IX=vendor.example=ar@forwarder.example",
        "SRS1={}=first.example==HHH=IX=vendor.example=ar@forwarder.example",
        "bounces+SRS={}=IX@tenant.example",
        "user+SRS={}=IX=vendor.example=ar@tenant.example",
    ],
)
def test_stamps_on_the_sender_do_not_count(sender):
    assert mail_id(sender=sender.format("1a2b")) == mail_id(sender=sender.format("3c4d").replace("IX", "IY"))


def test_the_envelope_counts():
    assert mail_id(recipient="BOX+AP@Docs.Example") == mail_id()
    assert len({mail_id(), mail_id(sender=""), mail_id(recipient="box+ar@docs.example")}) == 3


def test_a_copy_is_its_bytes_and_its_route():
    def copy(content=MAIL, **route):
        return identify(content, Envelope("s@a.example", "r@b.example", **route))[1]

    assert copy(queue_id="A") == copy(queue_id="B")
    assert len({copy(), copy(b"X: y\r\n" + MAIL), copy(client_address="192.0.2.1"), copy(vouched=True)}) == 4

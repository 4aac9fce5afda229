from datetime import UTC, datetime

import pytest

from mailchute_worker.reading import Contact, read_headers
from tests.reading.builders import HEAD, documents, mail, multipart, part, pdf, read

AUTHOR = "ar@vendor.example"


def headers(lines):
    return read_headers(lines + b"\r\nX-Last: 1\r\n\r\nFrom: body@other.example\r\n")


@pytest.mark.parametrize(
    "value",
    [
        b"ar@vendor.example",
        b"<ar@vendor.example>",
        b"ar@vendor.example (Billing)",
        b"Vendor, Inc. <ar@vendor.example>",
        b"Vendor (EU)\r\n\t<ar@vendor.example>",
        b"M\xfcller <ar@vendor.example>",
        b"M\xc3\xbcller<ar@vendor.example>",
        b"=?utf-8?q?M=C3=BCller=2C_A?= <ar@vendor.example>",
        b'"The \\"Best\\" <shop>" <ar@vendor.example>',
        b'"ceo@other.example" <ar@vendor.example>',
        b"AR@vendor.example <ar@vendor.example>",
    ],
)
def test_an_honest_from_gives_its_author(value):
    found = headers(b"From: " + value)
    assert (found.author, [contact.address for contact in found.from_]) == (AUTHOR, [AUTHOR])


@pytest.mark.parametrize(
    "lines",
    [
        b"Subject: no sender",
        b"From: ar@vendor.example\r\nfrom: x@other.example",
        b"From: ar@vendor.example\r\nFrom : x@other.example",
        b"From : x@other.example\r\nFrom: ar@vendor.example",
        b"From : ar@vendor.example",
        b"From \r\n : x@other.example\r\nFrom: ar@vendor.example",
        b"From: ar@vendor.example\r\nFrom\r\n : x@other.example",
        b"From: ar@vendor.example\r\nbroken\r\nFrom: x@other.example",
        b"From: ar@vendor.example\r\n--x: y\r\nFrom: x@other.example",
        b"From: ar@vendor.example\r\nFrom\0: x@other.example",
        b"From: ar@vendor.example\r\nSubject: a\rFrom: x@other.example",
        b"From: ar@vendor.example\r\n" + b"To: a@b.example\r\n" * 5000 + b"From: x@other.example",
        b"From: ar@vendor.example, x@other.example",
        b"From: x@other.example <ar@vendor.example>",
        b"From: x@other.example, Billing <ar@vendor.example>",
        b"From: <ar@vendor.example> <x@other.example>",
        b"From: <ar@vendor.example>" + b" " * 40_000 + b", x@other.example",
        b"From: <@other.example:ar@vendor.example>",
        b"From: ar@vendor.example@other.example",
        b"From: ar@vendor.example\0.other.example",
        b"From: ar@vendor\r\n .example",
        b'From: "x <ar@vendor.example>',
        b"From: (x <ar@vendor.example>",
        b"From: group: ar@vendor.example;",
        b"From: =?utf-8?q?ar=40vendor.example?=",
        b"From: =?utf-8?q?ar?=@vendor.example",
        b"From: =?utf-8?q?=3Cx=40other.example=3E?= <ar@vendor.example>",
        b"From: =?utf-8?q?a=0A?= <ar@vendor.example>",
        b"From: \xe4r@vendor.example",
    ],
    ids=lambda lines: repr(lines[:70]),
)
def test_any_doubt_gives_no_author(lines):
    assert headers(lines).author is None


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        (b"=?utf-8?b?TcM=?=\r\n =?UTF-8?B?pHJ6?=", "März"),
        (b"Re:=?iso-8859-1*de?q?M=E4rz_7?=!", "Re:März 7!"),
        (b"=?iso-8859-1?q?M\xe4rz?=", "März"),
        (b"=?unheard-of?q?M=C3=A4rz?=", "März"),
        (b"=?ks_c_5601-1987?b?u+fB+A==?=", "사진"),
        (b"M\xe4rz", "März"),
        ("Счет на оплату".encode("cp1251"), "Счет на оплату"),
        ("請求書".encode("iso-2022-jp"), "請求書"),
        (b"a\0b=?utf-7?q?+2AA-?==?utf-8?q?=0D=0A=1Bc?=", "ab\ufffd   c"),
        (b"first\r\nSubject: second", "first"),
        (b"x" * 100_000, "x" * 998),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_subjects(value, subject):
    assert headers(b"Subject: " + value).subject == subject


@pytest.mark.parametrize(
    "value",
    [b"Mon, 15 Jan 2024 11:30:00 +0100 (CET)", b"15 Jan 24 10:30", b"Mon Jan 15 10:30:00 2024", b"2024-01-15T10:30Z"],
)
def test_dates(value):
    assert headers(b"Date: " + value).date == datetime(2024, 1, 15, 10, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", [b"", b"soon", b"31 Feb 2024 10:30", b"31 Dec 9999 23:59 -2300", b"1 Jan 2024 1:1 +9999"]
)
def test_what_is_no_date(value):
    assert headers(b"Date: " + value).date is None


def test_address_lists_add_up_and_are_capped():
    found = headers(b'To: "Payables, EU" <a@b.example>, team: c@b.example;\r\nTo: =?utf-8?q?=C3=84?= <d@b.example>')
    assert found.to == (Contact("Payables, EU", "a@b.example"), Contact("", "c@b.example"), Contact("Ä", "d@b.example"))
    assert len(headers(b"Cc: " + b"a@b.example, " * 50_000).cc) == 500


def test_microsofts_message_id():
    assert headers(b"Message-ID:\r\n <[x==@microsoft.com]> (added)").message_id == "[x==@microsoft.com]"


def test_robots():
    robots = b"Auto-Submitted: auto-replied", b"Precedence: bulk", b"List-Id: <a>", b"From: MAILER-DAEMON@a.example"
    assert all(headers(line).automatic for line in robots)
    assert not headers(b"Auto-Submitted: no\r\nFrom: ar@vendor.example").automatic


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b"filename*0*=utf-8''Ma%CC; filename*1*=%88rz; filename*2=.pdf", "März.pdf"),
        (b"filename=Marz.pdf; filename*=iso-8859-1'de'M%E4rz.pdf", "März.pdf"),
        (b"filename*=unheard-of''M%C3%A4rz.pdf", "März.pdf"),
        (b'filename="=?utf-8?b?TcOkcnoucGRm?="', "März.pdf"),
        (b'\r\nfilename="M\xe4rz.pdf"', "März.pdf"),
        (b"FILENAME=two words.pdf", "two words.pdf"),
        (b'filename="C:\\\\out\\\\a.pdf"', "a.pdf"),
        (b"filename*=utf-8''..%2Fa%00%0Ab.pdf", "a b.pdf"),
        (b'filename="' + "ä".encode() * 9000 + b'.pdf"', "ä" * 125 + ".pdf"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_file_names(parameters, name):
    raw = mail(b"Content-Disposition: attachment;" + parameters + b"\r\n" + part(pdf()))
    assert read(raw).files[0].name == name


@pytest.mark.parametrize("written", [None, ".."])
def test_a_nameless_file_is_named_after_its_bytes(written):
    (file,) = read(mail(part(pdf(), written))).files
    assert file.name == f"attachment-{file.sha256[:8]}.pdf"


def test_a_broken_header_line_does_not_hide_the_files():
    assert documents(read(HEAD + b"an unindented fold\r\n" + multipart(part(pdf())))) == [pdf()]

"""Mail that breaks the rules of MIME, as gateways, scripts and text editors leave it."""

import base64

import pytest

from tests.reading.builders import HEAD, documents, mail, multipart, outline, part, pdf, read, text

PDF = pdf(size=301)
MAIL = mail(text(b"Please\r\npay."), part(PDF, "a.pdf"))
MIXED = HEAD + b"Content-Type: multipart/mixed; boundary=a\r\n\r\n"
BASE64 = base64.encodebytes(PDF)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(b"\xef\xbb\xbf" + MAIL, id="bom"),
        pytest.param(MAIL.decode().encode("utf-16"), id="utf-16"),
        pytest.param(b"From ar@vendor.example Mon Jan 15 10:30:00 2024\n" + MAIL, id="mbox"),
        pytest.param(b"\r\n\r\n" + MAIL, id="blank-lines"),
        pytest.param(MAIL.replace(b"\r\n", b"\n"), id="lf"),
        pytest.param(MAIL.replace(b"\r\n", b"\r"), id="cr"),
        pytest.param(MAIL.replace(b"\r\n", b"\r\r\n"), id="converted-twice"),
        pytest.param(MAIL.rstrip(), id="no-last-line-end"),
    ],
)
def test_a_mail_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(MAIL)
    assert documents(read(saved)) == [PDF]


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(MIXED + b"--other\r\n%b--other--" % part(PDF), id="another-boundary"),
        pytest.param(MIXED.replace(b"; boundary=a", b"") + b"--a\r\n%b--a--" % part(PDF), id="no-boundary"),
        pytest.param(MIXED + b"--a\r\n%b\r\n--a--\r\n--a\r\n%b--a--" % (text(), part(PDF)), id="after-the-end"),
        pytest.param(MIXED + b"--a\r\n%b--a\r\n\r\n--a--\r\n--a\r\n%b" % (MIXED, part(PDF)), id="boundary-reused"),
        pytest.param(MIXED + b"--a \t\r\n--a\r\n%b--a-- \r\n" % part(PDF), id="padded-and-doubled"),
        pytest.param(MIXED[:-2] + b"--a\r\n%b--a--" % part(PDF), id="no-empty-line"),
        pytest.param(mail(part(PDF).replace(b"\r\n\r\n", b"\r\n")), id="no-empty-line-in-a-part"),
        pytest.param(mail(part(PDF, declared="text/plain")), id="labelled-as-body"),
        pytest.param(HEAD + part(b"--a\r\n%b--a--" % part(PDF), declared="multipart/mixed; boundary=a"), id="encoded"),
        pytest.param(HEAD + multipart(part(PDF)).replace(b"=_", "ü".encode()), id="8-bit-boundary"),
    ],
)
def test_sloppy_structure_loses_no_file(raw):
    assert documents(read(raw)) == [PDF]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(base64.encodebytes(PDF[:100]) + base64.encodebytes(PDF[100:]), id="padded-in-mid-stream"),
        pytest.param(PDF, id="not-encoded-at-all"),
        pytest.param(BASE64.replace(b"=", b""), id="unpadded"),
        pytest.param(BASE64.replace(b"\n", b" \n"), id="trailing-spaces"),
        pytest.param(BASE64.replace(b"\n", b"!\n ", 2), id="wrapped-by-sendmail"),
        pytest.param(BASE64 + b"\nScanned for viruses\n", id="footer"),
        pytest.param(BASE64.replace(b"=", b"") + b"-- \nThe list\n", id="unpadded-with-footer"),
    ],
)
def test_sloppy_base64_gives_the_exact_bytes(body):
    assert documents(read(HEAD + b"Content-Transfer-Encoding: Base64 \r\n\r\n" + body)) == [PDF]


@pytest.mark.parametrize("entity", [multipart(text(), part(PDF)), part(PDF)], ids=["multipart", "file"])
@pytest.mark.parametrize("first", [b"", b"\r\n", b"\xef\xbb\xbf", b"rest of the subject\r\nX-Mailer: a\r\n"])
def test_headers_that_an_empty_line_pushed_into_the_body(first, entity):
    assert documents(read(HEAD + b"\r\n" + first + entity)) == [PDF]
    assert documents(read(mail(b"\r\n" + first + entity))) == [PDF]


def test_headers_in_the_body_name_no_author():
    reading = read(b"Received: by relay.example\r\n\r\n\xef\xbb\xbf" + MAIL)
    assert (documents(reading), reading.headers.author, reading.headers.from_) == ([PDF], None, ())


@pytest.mark.parametrize(
    "body",
    [
        "You sent:\nContent-Type: multipart/mixed; boundary=a\n\nWhy?",
        "Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\nis what we need.",
        "Content-Type: text/html\n\nis wrong.",
        "It came as:\nSubject: Hello\nContent-Type: text/html\n\n<p>Hello</p>",
    ],
)
def test_quoted_headers_stay_text(body):
    reading = read(HEAD + b"\r\n" + body.encode())
    assert (reading.text, reading.files) == (body, ())


def test_files_sent_as_nameless_text():
    assert documents(read(mail(text(b"\xef\xbb\xbf" + PDF), text(b"Notice: x\n" + PDF))))[1].endswith(PDF)
    assert documents(read(mail(text(b"\xef\xbb\xbf" + PDF)))) == [b"\xef\xbb\xbf" + PDF]
    (invoice,) = read(mail(text(b"<Invoice><ID>7</ID></Invoice>\r\n"))).files
    assert invoice.content_type == "text/xml"
    assert read(mail(text(b"<snip>\r\nWrite to <ar@vendor.example>"))).files == ()


def test_base64_that_is_not_declared_or_is_done_twice():
    assert documents(read(mail(b'Content-Type: application/pdf; name="a.pdf"\r\n\r\n' + BASE64))) == [PDF]
    assert documents(read(mail(part(BASE64, "a.pdf", "application/pdf")))) == [PDF]


def test_a_mail_that_is_one_file_and_is_cut_short():
    assert outline(read((HEAD + part(PDF, "a.pdf"))[:-200] + b"\r\n")) == [("a.pdf", "broken_file")]
    for padded in (PDF + bytes(2000 + extra) for extra in range(3)):
        assert documents(read(HEAD + part(padded))) == [padded]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Inv 2027/001.pdf", "Inv 2027_001.pdf"),
        ("FV/12/2027.pdf", "FV_12_2027.pdf"),
        ("scans/001.pdf", "001.pdf"),
        ("2027/invoice.pdf", "invoice.pdf"),
        ("/var/2027/001.pdf", "001.pdf"),
        ("2027/../001.pdf", "001.pdf"),
    ],
)
def test_a_slash_in_an_invoice_number_is_no_path(written, name):
    assert outline(read(mail(part(PDF, written)))) == [(name, None)]


@pytest.mark.parametrize("raw", [b"", b"\r\n", b"just words", PDF], ids=["empty", "blank", "text", "pdf"])
def test_what_is_no_mail_is_unreadable(raw):
    assert read(raw).failure.reason == "unreadable"

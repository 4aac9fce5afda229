"""Mail that breaks the rules of MIME, as gateways, scripts and text editors leave it."""

import base64

import pytest

from tests.reading.builders import HEAD, documents, mail, multipart, part, pdf, read, text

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


@pytest.mark.parametrize("raw", [b"", b"\r\n", b"just words", PDF], ids=["empty", "blank", "text", "pdf"])
def test_what_is_no_mail_is_unreadable(raw):
    assert read(raw).failure.reason == "unreadable"

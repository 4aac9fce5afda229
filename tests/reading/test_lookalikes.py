"""Files that look like wrappers and are not, and wrappers that do not look it."""

import base64
import html
import struct
import zipfile

import pytest

from mailchute_worker.reading import Contact, FileRules, is_outlook_file, read_headers
from tests.reading.builders import (
    HEAD,
    compound_file,
    documents,
    image,
    mail,
    msg,
    multipart,
    outline,
    part,
    pdf,
    read,
    signed,
    text,
    zipped,
)
from tests.reading.test_wrappers import uuencoded

PDF, PREVIEW = pdf(), image(800, 600)
PAGE = multipart(text(b"<p>Hi", b"html"), part(PREVIEW, headers="Content-Location: a.png\r\n"), subtype=b"related")
UUENCODED = uuencoded(PDF)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(zipped({"Index/Document.iwa": b"x", "preview.png": PREVIEW}), id="numbers"),
        pytest.param(zipped({"FixedDocumentSequence.fdseq": b"<a/>", "Resources/a.png": PREVIEW}), id="xps"),
        pytest.param(zipped({"OFD.xml": b"<a/>", "Doc_0/Res/a.png": PREVIEW}), id="ofd"),
        pytest.param(b"From: <Saved by Blink>\r\nMIME-Version: 1.0\r\n" + PAGE, id="mht"),
        pytest.param(b"Date: 2027-01-01\r\nFrom: ar@vendor.example\r\nitem,total\r\nbolt,7\r\n", id="csv"),
    ],
)
def test_single_files_stay_whole(content):
    assert outline(read(mail(part(content, "f")))) == [("f", "type_not_accepted")]
    assert documents(read(mail(part(content, "f")), FileRules(("any",)))) == [content]


def test_a_sent_mail_with_the_shape_of_a_saved_page_is_opened():
    assert documents(read(mail(part(HEAD + PAGE)))) == [PREVIEW]


@pytest.mark.parametrize("first", [b"Authentication-Results: spf=pass", b"Received-SPF: pass", b"Thread-Index: a"])
def test_a_saved_mail_is_known_wherever_the_sample_ends(first):
    for shift in range(20):
        inner = first + b"s" * shift + b"\r\nX-Filter-Info: ab" * 600 + b"\r\n" + mail(part(PDF))
        assert documents(read(mail(part(inner)))) == [PDF]


def test_zip64_that_holds_a_word_file():
    word = zipped({"[Content_Types].xml": b"<Types/>", "word/document.xml": b"<w/>"})
    archive = zipped({"a.pdf": PDF, "b.docx": word}, zipfile.ZIP_STORED)
    body, end = archive[:-22], archive[-22:]
    record = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, 2, 2, *struct.unpack_from("<2I", end, 12))
    assert documents(read(mail(part(body + record + struct.pack("<4sIQI", b"PK\6\7", 0, len(body), 1) + end)))) == [PDF]


@pytest.mark.parametrize(
    "form", [b"%b", b"-----BEGIN PKCS7-----\n%b-----END PKCS7-----\n", b"-----BEGIN CMS-----\r\n%b-----END CMS-----"]
)
def test_a_signed_file_as_text(form):
    reading = read(mail(part(content := form % base64.encodebytes(signed(PDF)), "a.pdf.p7m")))
    assert [(file.name, file.content) for file in reading.files] == [("a.pdf.p7m", content), ("a.pdf", PDF)]


@pytest.mark.parametrize(
    "entity",
    [
        pytest.param(text(UUENCODED.replace(b"644", b"100644", 1)), id="long-mode"),
        pytest.param(text(UUENCODED.replace(b"a.pdf\n", b"a.pdf\n\n")), id="empty-line"),
        pytest.param(text(b"begin-base64 644 a.pdf\n%b====\n" % base64.encodebytes(PDF)), id="base64"),
        pytest.param(text(b"<p>Hi</p>\n" + UUENCODED, b"html"), id="html"),
        pytest.param(
            text(b"<p>" + html.escape(UUENCODED.decode()).replace("\n", "<br>\n").encode(), b"html"), id="escaped"
        ),
        pytest.param(multipart(text(UUENCODED), text(UUENCODED, b"html"), subtype=b"alternative"), id="both"),
    ],
)
def test_forms_of_uuencode(entity):
    assert [(file.name, file.content) for file in read(HEAD + entity).files] == [("a.pdf", PDF)]


@pytest.mark.parametrize(
    ("name", "encoding", "words", "charset"),
    [
        ("发票.pdf", "gbk", "Hello", "utf-8"),
        ("Счет 12.pdf", "cp866", "Hello", "utf-8"),
        ("合同.pdf", "gbk", "请查收", "utf-8"),
        ("對帳單.pdf", "big5", "請查收", "utf-8"),
        ("收據.pdf", "big5", "Hello", "big5"),
        ("Акт 12.pdf", "cp866", "Добрый день", "utf-8"),
        ("Акт 12.pdf", "cp1251", "Hello", "koi8-r"),
        ("Płatność.pdf", "cp852", "W załączeniu", "utf-8"),
        ("Płatność.pdf", "cp1250", "Hello", "iso-8859-2"),
        ("İrsaliye Şubat.pdf", "cp857", "Saygılar", "utf-8"),
        ("Rechnung März.pdf", "cp850", "Добрый день", "utf-8"),
        ("Rechnung März.pdf", "cp850", "请查收", "utf-8"),
    ],
)
def test_the_mail_hints_at_the_code_page_of_a_zip(name, encoding, words, charset):
    written = name.encode(encoding)
    archive = zipped({"x" * len(written): PDF}).replace(b"x" * len(written), written)
    body = part(words.encode(charset), declared=f"text/plain; charset={charset}")
    assert read(mail(body, part(archive))).files[1].name == name


@pytest.mark.parametrize(
    "texts",
    [
        {"007D001F": HEAD.decode()},
        {"0037001F": "Invoice 7", "0C1A001F": "Billing", "5D01001F": "billing@vendor.example"},
    ],
    ids=["received", "never-sent"],
)
def test_an_outlook_file_by_itself_is_the_mail(texts):
    raw = msg({"a.pdf": PDF}, {tag: value.encode("utf-16-le") for tag, value in texts.items()})
    reading = read(raw)
    assert (outline(reading), reading.text, reading.headers) == ([("a.pdf", None)], "Hello", read_headers(raw))
    assert (reading.headers.subject, reading.headers.author) == ("Invoice 7", None)
    assert reading.headers.from_ == (Contact("Billing", "billing@vendor.example"),)
    assert is_outlook_file(raw)
    assert not is_outlook_file(compound_file({"WordDocument": b"x"}))

import io

import openpyxl
import pytest

from mailchute.file_types import FILE_TYPES
from mailchute_worker.reading import FileRules
from tests.reading.builders import (
    HEAD,
    attached,
    compound_file,
    documents,
    encrypted_pdf,
    image,
    mail,
    multipart,
    outline,
    part,
    pdf,
    read,
    text,
    zipped,
)

PDF = pdf()
INVOICE = '<Invoice xmlns="urn:invoice"><ID>7</ID></Invoice>'
BODY_TOO = FileRules(body_as_document=True)


def workbook():
    openpyxl.Workbook().save(file := io.BytesIO())
    return file.getvalue()


SAMPLES = [
    ("pdf", PDF),
    ("pdf", b"\xef\xbb\xbf\r\n" + PDF),
    ("pdf", b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\n\r\n" + PDF),
    ("pdf", b"Content-Type: application/pdf\r\n\r\n" + PDF),
    ("pdf", b"<br /><b>Warning</b>: headers already sent\n" + PDF),
    ("pdf", PDF.replace(b"-1.4", b"-1.4 Scanned ImagePDF")),
    ("jpeg", image(9, 9, "JPEG")),
    ("png", image(9, 9)),
    ("tiff", image(9, 9, "TIFF")),
    ("webp", image(9, 9, "WEBP")),
    ("heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(40)),
    ("xml", INVOICE.encode()),
    ("xml", f'<?xml version="1.0"?>\n<!-- exported -->\n{INVOICE}'.encode("utf-8-sig")),
    ("xml", INVOICE.encode("utf-16")),
    ("xml", b'\n<rsm:CrossIndustryInvoice\n xmlns:rsm="urn:x"></rsm:CrossIndustryInvoice>'),
    ("csv", b"item,total\r\nbolt,7\r\n"),
    ("csv", "Artikel;Größe;Preis\nA;1;7,50\nB;2;8,50\n".encode("cp1252")),
    ("csv", "item\ttotal\nbolt\t7\n".encode("utf-16")),
    ("office", workbook()),
    ("office", zipped({"word/document.xml": b"<w/>", "[Content_Types].xml": b"<Types/>"})),
    ("office", zipped({"mimetype": b"application/vnd.oasis.opendocument.text"}, 0)),
    ("office", compound_file({"WordDocument": b"x"})),
    ("office", compound_file({"Workbook": b"x"})),
    (None, b"Dear buyer,\nthe file is %PDF-1.4\nRegards,\n"),
    (None, b"%PDF-1.4 is the version that we need."),
    (None, b"<!DOCTYPE html><html><body>Hi</body></html>"),
    (None, b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"/>'),
    (None, b"MZ" + bytes(200)),
]


@pytest.mark.parametrize(("kind", "content"), SAMPLES, ids=[str(kind) for kind, _ in SAMPLES])
def test_the_bytes_decide_the_type(kind, content):
    raw = mail(part(content, "file.pdf", "application/pdf"))
    taken_by = [name for name in [*FILE_TYPES, "any"] if documents(read(raw, FileRules((name,)))) == [content]]
    assert taken_by == ([kind, "any"] if kind else ["any"])


def test_a_zip_that_holds_an_office_file_is_opened():
    reading = read(mail(part(zipped({"a.xlsx": workbook()}, 0), "z")), FileRules(("office",)))
    assert outline(reading) == [("z", "wrapper"), ("z/a.xlsx", None)]


def test_a_rejection_says_what_to_do():
    reading = read(mail(part(INVOICE.encode(), "a"), part(PDF, "b"), part(b"", "c")), FileRules(max_file_bytes=99))
    assert outline(reading) == [("a", "type_not_accepted"), ("b", "too_large"), ("c", "empty_file")]
    assert "--types pdf,jpeg,png,xml" in reading.files[0].why.detail
    assert "--max-file-size" in reading.files[1].why.detail
    assert reading.files[1].content == PDF  # so that a person can promote it


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
@pytest.mark.parametrize(
    ("height", "headers", "html", "reason"),
    [
        (499, "Content-ID: <a@b>\r\nContent-Disposition: inline\r\n", b"", "inline_image"),
        (499, "Content-ID: <a@b>\r\nContent-Disposition: attachment\r\n", b"<img src=CID:a%40b>", "inline_image"),
        (500, "Content-ID: <a@b>\r\nContent-Disposition: inline\r\n", b"<img src='cid:a@b'>", None),
        (499, "Content-ID: <a@b>\r\nContent-Disposition: attachment\r\n", b"<img src='cid:a@bc'>", None),
        (499, "Content-Disposition: inline\r\n", b"", None),
    ],
)
def test_only_small_images_shown_in_the_mail_are_decoration(image_format, height, headers, html, reason):
    reading = read(mail(text(html, b"html"), part(image(900, height, image_format), headers=headers)))
    assert [why for _, why in outline(reading)] == [reason]


@pytest.mark.parametrize(
    ("content", "locked"),
    [
        (encrypted_pdf(b"secret"), True),
        (encrypted_pdf(b"secret") + b"junk", True),
        (encrypted_pdf(b""), False),
        (pdf(extra=b"(/Encrypt)") + b"junk", False),
    ],
    ids=["user-password", "with-junk", "owner-password", "mention"],
)
def test_a_pdf_is_locked_only_if_it_needs_a_password_to_open(content, locked):
    (file,) = read(mail(part(content))).files
    assert (file.verdict, file.locked) == ("document", locked)


def test_a_file_in_which_the_mail_ends_is_no_document_unless_it_is_whole():
    raw = mail(part(pdf(size=3000), "a.pdf"))
    assert outline(read(raw[:-900])) == [("a.pdf", "broken_file")]
    assert documents(read(raw[: raw.rindex(b"--=_")])) == [pdf(size=3000)]


def test_the_body_is_a_document_only_on_request_and_for_want_of_a_file():
    body = multipart(text(), text(b"<p>Receipt</p>", b"html"), subtype=b"alternative")
    assert outline(read(mail(body))) == []
    assert documents(read(mail(body), BODY_TOO)) == [b"<p>Receipt</p>"]
    assert documents(read(mail(body, part(PDF)), BODY_TOO)) == [PDF]
    assert outline(read(mail(text()), BODY_TOO)) == [("mail.txt", None)]
    assert outline(read(mail(text(b" ")), BODY_TOO)) == []
    assert outline(read(mail(attached(mail(body))), BODY_TOO))[1] == ("forwarded.eml/mail.html", None)


def test_text_is_made_from_html_with_its_links():
    html = b'<style>p{}</style><p>Caf&eacute;\n bill<br><a href="https://pay.example/?a=1&amp;b">Confirm</a></p>'
    assert read(HEAD + text(html, b"html")).text == "Café bill\nConfirm (https://pay.example/?a=1&b)"


@pytest.mark.parametrize("charset", ["iso-8859-1", "us-ascii", "utf-8", "unknown", "zlib", ""])
def test_windows_text_under_any_label(charset):
    raw = HEAD + f"Content-Type: text/plain; charset={charset}\r\n\r\nMärz: 7 €\0".encode("cp1252")
    assert read(raw).text == "März: 7 €"

import compressed_rtf
import pytest

from mailchute_worker.reading import FileRules
from tests.reading.builders import (
    HEAD,
    attached,
    documents,
    image,
    mail,
    msg,
    multipart,
    outline,
    part,
    read,
    text,
    tnef,
)

LOGO = image(200, 60)
BODY_TOO = FileRules(body_as_document=True)
RECEIPT = b'<p>Paid: 12 EUR</p><img src="cid:a">'


def showing(html, picture):
    shown = part(picture, headers="Content-ID: <a>\r\nContent-Disposition: inline\r\n")
    return HEAD + multipart(text(html, b"html"), shown, subtype=b"related")


@pytest.mark.parametrize("page_name", [None, "body.html"])
@pytest.mark.parametrize(
    ("source", "header", "reason"),
    [
        ("cid:Company Logo.png", "Content-ID: <Company Logo.png>", "inline_image"),
        ("cid:logo(1).png", "Content-ID: <logo(1).png>", "inline_image"),
        ("logo.png", "Content-Location: https://vendor.example/logo.png", "inline_image"),
        ("logo.png", "Content-Location: scan.png", None),
    ],
)
def test_ways_to_show_a_logo(page_name, source, header, reason):
    page = part(f'<img src="{source}">'.encode(), page_name, "text/html")
    reading = read(HEAD + multipart(page, part(LOGO, "a.png", headers=f"{header}\r\n"), subtype=b"related"))
    assert outline(reading)[-1] == ("a.png", reason)


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize(("content_id", "reason"), [("logo@01D", "inline_image"), ("scan@01D", None)])
def test_outlook_shows_a_logo_from_html_inside_rtf(compressed, content_id, reason):
    rtf = compressed_rtf.compress(rb'{\rtf1\fromhtml1 {\*\htmltag84 <img src="cid:logo@01D">}}', compressed)
    files = {"a.png": LOGO}
    for wrapper in tnef(files, content_id=content_id.encode(), rtf=rtf), msg(files, {"10090102": rtf}, content_id):
        assert outline(read(mail(part(wrapper, "w")))) == [("w", "wrapper"), ("w/a.png", reason)]


def test_damaged_rtf_loses_no_file():
    assert documents(read(mail(part(tnef({"a.png": LOGO}, content_id=b"a", rtf=b"damaged"))))) == [LOGO]


def test_a_receipt_is_the_document_and_its_banner_is_not():
    banner = image(1200, 600)
    assert documents(read(showing(RECEIPT, banner), BODY_TOO)) == [RECEIPT]
    assert documents(read(showing(RECEIPT, banner))) == [banner]
    assert documents(read(showing(RECEIPT, image(600, 600)), BODY_TOO)) == [image(600, 600), RECEIPT]


@pytest.mark.parametrize(
    ("html", "sides"),
    [(RECEIPT, (600, 800)), (RECEIPT, (2600, 1200)), (b'<img src="cid:a">Sent from my phone', (1200, 600))],
)
def test_an_inline_photo_stays_the_only_document(html, sides):
    assert documents(read(showing(html, image(*sides)), BODY_TOO)) == [image(*sides)]


def test_a_body_with_a_name():
    reading = read(HEAD + part(RECEIPT, declared='text/html; name="message.html"'), BODY_TOO)
    assert (documents(reading), reading.text) == ([RECEIPT], "Paid: 12 EUR")


def test_a_covering_note_is_no_receipt():
    forwarded = attached(HEAD + text(RECEIPT, b"html"))
    assert documents(read(mail(text(b"See below"), forwarded, forwarded), BODY_TOO)) == [RECEIPT, RECEIPT]
    assert RECEIPT in documents(read(mail(text(RECEIPT, b"html"), attached(HEAD + text(b"Our terms"))), BODY_TOO))

"""A morning's post in accounts payable."""

import io
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid, parseaddr
from zipfile import ZipFile

from PIL import Image, ImageDraw

WHITELIST = "harbour-paper.example, northgate-freight.example, billing@lumen-energy.example"
PAPER = "Harbour Paper Supplies <accounts@harbour-paper.example>"
FREIGHT = "Northgate Freight <invoices@northgate-freight.example>"
ENERGY = "Lumen Energy <billing@lumen-energy.example>"
STRANGER = "Harbour Paper Supplies <accounts@harbour-paper-billing.example>"


@dataclass(frozen=True)
class Post:
    story: str
    message: EmailMessage

    @property
    def sender(self) -> str:
        return parseaddr(self.message["From"])[1]


def morning_post(to: str) -> list[Post]:
    paper_pdf = _pdf("Harbour Paper Supplies", "Invoice 20417", "40 boxes of A4 copy paper", "Total: EUR 1,184.00")
    paper = _mail(PAPER, to, "Invoice 20417", "Please find invoice 20417 attached.", logo=True)
    _attach(paper, "Invoice-20417.pdf", paper_pdf)
    freight = _mail(FREIGHT, to, "Your invoices for last week", "Both shipments are in the archive.")
    _attach(freight, "invoices.zip", _zip("NF-8812", "NF-8813"))
    reminder = _mail(PAPER, to, "Reminder: invoice 20417", "This invoice is due on Friday.")
    _attach(reminder, "20417-copy.pdf", paper_pdf)
    forgery = _mail(STRANGER, to, "Our bank details have changed", "Please pay to the new account from today.")
    _attach(forgery, "Invoice-20418.pdf", _pdf("Harbour Paper Supplies", "Invoice 20418", "Total: EUR 9,870.00"))
    return [
        Post("an invoice, with a logo in the signature", paper),
        Post("the same mail again, as a server retries it", paper),
        Post("two invoices in a ZIP", freight),
        Post("a reminder that repeats the first invoice", reminder),
        Post("a bill that is only a link", _mail(ENERGY, to, "Your bill is ready", "Sign in to download your bill.")),
        Post("a stranger with a look-alike domain", forgery),
    ]


def _mail(author: str, to: str, subject: str, text: str, *, logo: bool = False) -> EmailMessage:
    name, address = parseaddr(author)
    message = EmailMessage(SMTP)
    message["From"], message["To"], message["Subject"], message["Date"] = author, to, subject, formatdate()
    message["Message-ID"] = make_msgid(domain=address.partition("@")[2])
    message.set_content(f"Hello,\n\n{text}\n\nKind regards,\n{name}\n")
    if logo:
        html = EmailMessage(SMTP)
        html.set_content(f'<p>Hello,</p><p>{text}</p><p>Kind regards,<br><img src="cid:logo"></p>', "html")
        html.add_related(_logo(name), "image", "png", cid="<logo>", filename="logo.png", disposition="inline")
        message.make_alternative()
        message.attach(html)
    return message


def _attach(message: EmailMessage, name: str, content: bytes) -> None:
    message.add_attachment(content, "application", name.rpartition(".")[2], filename=name)


def _logo(name: str) -> bytes:
    image = Image.new("RGB", (240, 48), "#1d4e6b")
    ImageDraw.Draw(image).text((16, 14), name, "white", font_size=18)
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _zip(*numbers: str) -> bytes:
    with ZipFile(archive := io.BytesIO(), "w") as files:
        for number in numbers:
            files.writestr(f"{number}.pdf", _pdf("Northgate Freight", f"Invoice {number}", "Total: EUR 412.50"))
    return archive.getvalue()


def _pdf(title: str, *lines: str) -> bytes:
    """One page with real text, so that conversion and search have something to find."""
    text = f"BT /F 24 Tf 72 760 Td 32 TL ({title}) Tj /F 14 Tf {' '.join(f'T* ({line}) Tj' for line in lines)} ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    pdf, index = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{pdf}{index}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n".encode()

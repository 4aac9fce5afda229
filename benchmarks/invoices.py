"""The mail that the benchmarks send: fresh random PDFs, a text and an HTML body, and a logo."""

import base64
import hashlib
import io
import os
import random
import secrets
from dataclasses import dataclass
from functools import cache

from PIL import Image

SENDER = "billing@vendor.example"
KB, MB = 1000, 1000 * 1000
# Sizes of a mail's files, and how many in a hundred mails are so.
WORKLOADS: dict[str, dict[tuple[int, ...], int]] = {
    "small": {(100 * KB,): 100},
    "large": {(2 * MB,): 100},
    "mix": {(100 * KB,): 60, (300 * KB,) * 3: 20, (2 * MB,): 18, (9 * MB,): 2},
}
_TEXT = "Dear customer,\r\n\r\nplease find invoice {number} attached. It is due within thirty days.\r\n\r\nAccounts"


@dataclass(frozen=True, slots=True)
class Invoice:
    content: bytes  # with CRLF line ends, and no line that starts with a dot
    hashes: tuple[str, ...]  # of its PDFs


def invoices(workload: str, count: int) -> list[Invoice]:
    shapes = [sizes for sizes, share in WORKLOADS[workload].items() for _ in range(round(share * count / 100))]
    random.Random(0).shuffle(shapes)
    return [invoice(*sizes) for sizes in shapes]


def invoice(*sizes: int) -> Invoice:
    number, files = secrets.randbelow(10**12), [b"%PDF-1.4\n" + os.urandom(size) + b"\n%%EOF\n" for size in sizes]
    text = _TEXT.format(number=number)
    html = f'<html><body><p>{text}</p><img src="cid:logo@vendor.example"></body></html>'
    logo = _file("image/png", "inline", "logo.png", _logo(), "Content-ID: <logo@vendor.example>\r\n")
    body = _multipart("alternative", _text("plain", text), _multipart("related", _text("html", html), logo))
    attached = [_file("application/pdf", "attachment", f"{number}-{n}.pdf", file) for n, file in enumerate(files)]
    header = (
        f"From: Vendor Billing <{SENDER}>\r\nTo: accounts@acme.example\r\nSubject: Invoice {number}\r\n"
        f"Date: Mon, 15 Jan 2024 10:30:00 +0000\r\nMessage-ID: <{number}@vendor.example>\r\nMIME-Version: 1.0\r\n"
    )
    content = header.encode() + _multipart("mixed", body, *attached)
    return Invoice(content, tuple(hashlib.sha256(file).hexdigest() for file in files))


def _multipart(kind: str, *parts: bytes) -> bytes:
    boundary = f"=_{secrets.token_hex(12)}".encode()
    inner = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/%b; boundary="%b"\r\n\r\n%b--%b--\r\n' % (kind.encode(), boundary, inner, boundary)


def _text(kind: str, text: str) -> bytes:
    return f"Content-Type: text/{kind}; charset=utf-8\r\n\r\n{text}\r\n".encode()


def _file(content_type: str, disposition: str, name: str, content: bytes, more: str = "") -> bytes:
    header = f'Content-Type: {content_type}\r\nContent-Disposition: {disposition}; filename="{name}"\r\n{more}'
    encoded = base64.encodebytes(content).replace(b"\n", b"\r\n")
    return f"{header}Content-Transfer-Encoding: base64\r\n\r\n".encode() + encoded


@cache
def _logo() -> bytes:
    Image.frombytes("L", (120, 40), random.Random(0).randbytes(120 * 40)).save(png := io.BytesIO(), "PNG")
    return png.getvalue()

"""Times the mail reader against mail-parser alone, at its limits, and at ten times the usual size.

Memory is the most that Python has allocated at once while reading. The mail's own bytes count towards it.
"""

import base64
import io
import random
import timeit
import tracemalloc
import zipfile
from collections.abc import Callable

import mailparser
from PIL import Image

from mailchute.settings import Settings
from mailchute_worker.reading import FileRules, Reading, read_mail

MB = 1_000_000
SETTINGS = Settings()
RULES = FileRules(max_file_bytes=None)
HEAD = (
    b"Received: from mx.vendor.example by mx.buyer.example; Mon, 15 Jan 2024 10:30:01 +0000\r\n" * 4
    + b"From: Billing <billing@vendor.example>\r\nTo: ap@buyer.example\r\nSubject: Invoice 7\r\n"
    + b"Date: Mon, 15 Jan 2024 10:30:00 +0000\r\nMessage-ID: <7@vendor.example>\r\nMIME-Version: 1.0\r\n"
)


def run() -> dict[str, float]:
    usual = _invoice_mail(2 * MB)
    ours, theirs = _reading_ms(usual), _milliseconds(lambda: mailparser.parse_from_bytes(usual), 5)
    largest = _invoice_mail(19_140_000)  # just under 25 MiB once encoded
    return {
        "read_100kb_pdf_ms": _reading_ms(_invoice_mail(100_000)),
        "read_2mb_pdf_ms": ours,
        "mail_parser_2mb_pdf_ms": theirs,
        "read_speedup": theirs / ours,
        "read_25mib_peak_mb": (peak := _peak_bytes(largest)) / MB,
        "read_25mib_peak_over_size": peak / len(largest),
        "read_ten_times_the_bytes_time_ratio": _reading_ms(_invoice_mail(18 * MB))
        / _reading_ms(_invoice_mail(1_800_000)),
        "read_ten_times_the_bytes_memory_ratio": peak / _peak_bytes(_invoice_mail(1_914_000)),
        "read_ten_times_the_parts_time_ratio": _reading_ms(_invoice_mail(9000, 500))
        / _reading_ms(_invoice_mail(9000, 50)),
        **_past_a_limit("200000_parts", HEAD + _multipart(b"b", *[b"\r\nx"] * 200_000)),
        **_past_a_limit("5000_deep", HEAD + _nested(5000)),
        **_past_a_limit("1gb_zip", HEAD + _file(_zip_of_zeros(1000))),
    }


def _past_a_limit(name: str, raw: bytes) -> dict[str, float]:
    reading = read_mail(raw, SETTINGS, RULES)
    why = reading.failure or reading.files[-1].why
    assert why and why.reason == "limit_exceeded"
    return {
        f"limit_{name}_ms": _milliseconds(lambda: read_mail(raw, SETTINGS, RULES), 3),
        f"limit_{name}_peak_mb": _peak_bytes(raw) / MB,
    }


def _reading_ms(raw: bytes) -> float:
    assert read_mail(raw, SETTINGS, RULES).files[-1].verdict == "document"
    return _milliseconds(lambda: read_mail(raw, SETTINGS, RULES), 21)


def _milliseconds(work: Callable[[], Reading], repeats: int) -> float:
    return sorted(timeit.repeat(work, number=1, repeat=repeats))[repeats // 2] * 1000


def _peak_bytes(raw: bytes) -> int:
    tracemalloc.start()
    read_mail(raw, SETTINGS, RULES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + len(raw)


def _invoice_mail(size: int, invoices: int = 1) -> bytes:
    """Text, HTML with a logo, and PDFs."""
    Image.new("RGB", (200, 60)).save(logo := io.BytesIO(), "PNG")
    text = b"Content-Type: text/plain; charset=utf-8\r\n\r\n" + b"Please find our invoice attached.\r\n" * 20
    html = b"Content-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    html += b'<p style=3D"font-size:11pt">Please find our invoice attached.</p>\r\n' * 80 + b'<img src=3D"cid:logo">'
    shown = b"Content-ID: <logo>\r\n" + _file(logo.getvalue(), b"inline; filename=logo.png")
    pdf = b"%PDF-1.4\n" + random.Random(1).randbytes(size)
    pdf += b"xref\ntrailer\n<<>>\nstartxref\n%d\n%%%%EOF\n" % len(pdf)
    return HEAD + _multipart(b"mixed", _multipart(b"alternative", text, html), shown, *[_file(pdf)] * invoices)


def _file(content: bytes, disposition: bytes = b'attachment; filename="invoice"') -> bytes:
    head = b"Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\nContent-Disposition: "
    return head + disposition + b"\r\n\r\n" + base64.encodebytes(content).replace(b"\n", b"\r\n")


def _multipart(boundary: bytes, *parts: bytes) -> bytes:
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/mixed; boundary="%b"\r\n\r\n%b--%b--\r\n' % (boundary, body, boundary)


def _nested(depth: int) -> bytes:
    return b"".join(b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(depth))


def _zip_of_zeros(megabytes: int) -> bytes:
    with (
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("zeros", "w") as member,
    ):
        for _ in range(megabytes):
            member.write(bytes(MB))
    return file.getvalue()

"""Builds the files that the conversion tests and benchmark read."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import docx
import openpyxl  # type: ignore[import-untyped]
import pptx
from PIL import Image


def pdf(pages: Sequence[list[str] | None], trailer: str = "") -> bytes:
    """Each page is a list of lines, or None for a scan."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    scan = len(objects) + 2 * len(pages) + 1
    for lines in pages:
        resources = f"<</Font<</F 3 0 R>>/XObject<</Scan {scan} 0 R>>>>"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources{resources}/Contents {len(objects) + 2} 0 R>>"
        )
        text = "".join(f"({line}) Tj 0 -18 Td " for line in lines or ())
        objects.append(_stream("", f"BT /F 11 Tf 50 800 Td {text}ET" if lines else "595 0 0 842 0 0 cm /Scan Do"))
    objects.append(_stream("/Subtype/Image/Width 2/Height 2/ColorSpace/DeviceGray/BitsPerComponent 8", "aZZa"))
    body, table = "%PDF-1.4\n", f"xref\n0 {scan + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<</Size {scan + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("cp1252")


def locked_pdf() -> bytes:
    """The empty password does not match these hashes, so a reader must ask for one."""
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<{'01' * 16}><{'01' * 16}>]"
    return pdf([["Secret"]], lock)


def word(lines: list[str], footer: str = "") -> bytes:
    document = docx.Document()
    document.add_heading("Invoice", 1)
    for line in lines:
        document.add_paragraph(line)
    document.sections[0].footer.paragraphs[0].text = footer
    return _saved(document)


def excel(rows: list[list[object]]) -> bytes:
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return _saved(workbook)


def slides(title: str) -> bytes:
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    return _saved(deck)


def png() -> bytes:
    return _saved(Image.new("L", (40, 40)), "PNG")


def _stream(keys: str, data: str) -> str:
    return f"<<{keys}/Length {len(data)}>>\nstream\n{data}\nendstream"


def _saved(document: Any, *arguments: str) -> bytes:
    file = BytesIO()
    document.save(file, *arguments)
    return file.getvalue()

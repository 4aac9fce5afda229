"""Tells whether a PDF needs a password to open. One that only forbids printing or copying does not."""

import re
import threading

_START_XREF = re.compile(rb"startxref\s+(\d{1,12})\s+%%EOF\s*\Z")
_XREF = re.compile(rb"xref\s|(\d+ \d+ obj)")
_PDFIUM = threading.Lock()  # PDFium is not thread-safe


def is_locked(content: bytes) -> bool:
    if b"/Encrypt" not in _trailer(content):
        return False
    import pypdfium2

    with _PDFIUM:
        try:
            pypdfium2.PdfDocument(content).close()
        except pypdfium2.PdfiumError as error:
            return error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
    return False


def _trailer(content: bytes) -> bytes:
    """The dictionary that names any encryption (ISO 32000, 7.5.5), or the whole file if the way to it is broken."""
    pointer = _START_XREF.search(content, max(len(content) - 64, 0))
    if not (xref := pointer and _XREF.match(content, int(pointer[1]))):
        return content
    start = xref.end() if xref[1] else content.find(b"trailer", xref.end())
    end = content.find(b"stream" if xref[1] else b"startxref", start)
    return content[start:end] if 0 <= start < end else content

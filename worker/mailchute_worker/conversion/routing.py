"""Chooses how to read a file, or refuses it, without starting a process.

The sniffed type decides. The name's extension counts only where that type is vague, such as plain text or ZIP.
"""

from importlib.util import find_spec

from mailchute.errors import BadInput
from mailchute.text import one_line
from mailchute_worker.conversion.model import Reader

_OFFICE = "application/vnd.openxmlformats-officedocument."
_IMAGES = {f"image/{kind}": kind for kind in ("jpeg", "png", "tiff", "webp", "bmp")} | {"image/x-ms-bmp": "bmp"}
_FORMATS = _IMAGES | {
    "application/pdf": "pdf",
    _OFFICE + "wordprocessingml.document": "docx",
    _OFFICE + "spreadsheetml.sheet": "xlsx",
    _OFFICE + "presentationml.presentation": "pptx",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/csv": "csv",
    "application/csv": "csv",
    "text/tab-separated-values": "tsv",
}
_TABLES = ("csv", "tsv", "psv")
_UNKNOWN = "application/octet-stream"
_NEEDS: dict[Reader, tuple[str, ...]] = {
    "tabular": (),
    "docling": ("docling",),
    "models": ("docling", "torch", "docling_ibm_models"),
}

LOCKED = "The file is locked with a password. Ask the sender for a copy without one."
MODELS_HINT = "Set MAILCHUTE_CONVERT_MODELS=true to read scans and photos."


def route(content: bytes, name: str, content_type: str, use_models: bool) -> tuple[Reader, str]:
    """The reader and the file's format, which is one of our own words and never the sender's."""
    if not content:
        raise BadInput("The file is empty. Ask the sender to send it again.")
    file_format = _format_by_name(content, name, content_type) or _FORMATS.get(content_type)
    if file_format is None:
        raise BadInput(_why_unsupported(content_type))
    if file_format not in _IMAGES.values():
        return "tabular" if file_format in _TABLES else "docling", file_format
    if not use_models:
        raise BadInput(f"The file is an image, which has no text to extract. {MODELS_HINT}")
    return "models", file_format


def why_not_installed(reader: Reader) -> str | None:
    missing = next((module for module in _NEEDS[reader] if find_spec(module) is None), None)
    if missing == "docling":
        return "Docling is not installed. Install mailchute with its docling extra to convert this type of file."
    return missing and (
        f"Reading scans and photos needs {missing}, which is not installed. "
        "Install docling-slim[models-local,feat-ocr-rapidocr-onnx]."
    )


def _format_by_name(content: bytes, name: str, content_type: str) -> str | None:
    extension = name.strip().lower().rpartition(".")[2]
    if content_type in ("application/zip", _UNKNOWN) and extension in ("docx", "xlsx", "pptx"):
        return extension
    if not content_type.startswith(("text/", "message/")) and content_type not in (_UNKNOWN, "application/javascript"):
        return None
    # One link in a cell makes libmagic call a table HTML, while some programs do export a page as ".csv".
    is_page = content_type == "text/html" and content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    if extension in _TABLES and not is_page:
        return extension
    return "html" if extension in ("html", "htm") and content_type != _UNKNOWN else None


def _why_unsupported(content_type: str) -> str:
    if content_type == "application/encrypted":  # libmagic's name for an Office file with a password
        return LOCKED
    return (
        f"Files of type {one_line(content_type)} are not converted. "
        "Ask the sender for PDF, DOCX, XLSX, PPTX, HTML, CSV, TSV or PSV."
    )

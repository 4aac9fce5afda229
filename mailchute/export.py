"""The file names and the CSV index of an export, for a folder or a ZIP.

Names, subjects and tags are a sender's text. Here they become neither a path nor a formula.
"""

import csv
import io
import mimetypes
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from mailchute.file_types import EXTENSIONS, friendly_name
from mailchute.records import Document
from mailchute.text import one_line

INDEX_NAME = "index.csv"
_COLUMNS = (
    *("file", "id", "mail_id", "mailbox", "tag", "name", "content_type", "size", "sha256"),
    *("received_at", "date", "sender", "from", "subject"),
)
_STEM_BYTES = 120
_UNSAFE_IN_A_NAME = re.compile(r"[^\w.-]+")
# Where lists are written with semicolons, a spreadsheet starts a new cell at each, whatever the quotes say.
_BEFORE_A_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+@＝＋＠－-])""")


def export_name(document: Document) -> str:
    """Such as `2024-01-15_invoice_0123456789abcdef.pdf`: unique, the same each time, and valid on every system."""
    name = PurePosixPath(_UNSAFE_IN_A_NAME.sub("_", document.name))
    extension = _extension(name, document.content_type)
    stem = name.name.removesuffix(extension).encode()[:_STEM_BYTES].decode(errors="ignore").strip("._")
    return f"{document.received_at:%Y-%m-%d}_{stem or 'document'}_{document.id[:16]}{extension}"


def id_in_export_name(name: str) -> str | None:
    """The start of a document's id. None for a name that no export gave."""
    found = re.fullmatch(r"\d{4}-\d\d-\d\d_.+_([0-9a-f]{16})(\.\w+)?", name)
    return found[1] if found else None


def index_header() -> bytes:
    """With the byte order mark by which Excel knows UTF-8."""
    return _line(_COLUMNS).encode("utf-8-sig")


def index_row(document: Document) -> bytes:
    values = document.as_json("") | document.metadata | {"file": export_name(document)}
    values["from"] = ", ".join(values["from"])
    return _line(_BEFORE_A_FORMULA.sub(r"\1'", one_line(str(values[column]))) for column in _COLUMNS).encode()


def _extension(name: PurePosixPath, content_type: str) -> str:
    """A PDF that its sender called `invoice.exe` must open as a PDF."""
    own = name.suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", name.suffix) else ""
    usual = EXTENSIONS.get(content_type, "")
    is_misleading = friendly_name(content_type) and mimetypes.guess_type(f"file{own}")[0] != content_type
    return usual if usual and (is_misleading or not own) and own.lower() != usual else own


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()

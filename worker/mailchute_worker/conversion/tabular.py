"""Reads CSV, TSV and PSV as rows of text keyed by the header. Every cell from the header down is kept."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import charset_normalizer

from mailchute.errors import BadInput
from mailchute.text import storable
from mailchute_worker.conversion.header import Record, column_names, header_position, holds_values
from mailchute_worker.conversion.model import MAX_OUTPUT_BYTES, Answer, OutputTooBig, Rows

# With every code page in the running, a short Windows-1252 file is taken for Baltic, Arabic or Chinese.
# The first that fits wins, because the library's own ranking sometimes reads short UTF-8 as Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MOST_NOISE = 2  # a table of euro amounts scores above 1; most Cyrillic or CJK, read as Windows-1252, above 2
_DELIMITERS = {"csv": "\t;|,", "tsv": "\t;|,", "psv": "|\t;,"}  # Ties go to the first: commas are common in text.
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_FIRST_TWO_LINES = re.compile(r"\s*+([^\r\n]++)\s*+([^\r\n]++)")
_NO_DELIMITER = "\x00"
_SAMPLE_RECORDS = 200


def read_table(content: bytes, file_format: str) -> Answer:
    csv.field_size_limit(sys.maxsize)
    text = _decode(content)
    declared = _DECLARED_DELIMITER.match(text)
    text = text[declared.end() :] if declared else text
    records = _table(text, declared[1] if declared else _guess_delimiter(text, file_format))
    if len(records[0]) == 1 and not declared:  # In a single column, a comma is part of the value.
        records = _table(text, _NO_DELIMITER)
    return {"rows": _rows(records[0], records[1:])}


def _decode(content: bytes) -> str:
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=_MOST_NOISE)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    text = str(match).rstrip("\x00\x1a")  # padding, and the end-of-file mark of DOS
    if match is None or text.count("\x00") > len(text) / 10:
        raise BadInput("The file's encoding is unclear. Ask the sender to save it as CSV in UTF-8.")
    return storable(text).lstrip("\ufeff")


def _guess_delimiter(text: str, file_format: str) -> str:
    """The one that cuts the most records to the same width."""

    def evenness(delimiter: str) -> tuple[int, int]:
        widths = Counter(map(len, islice(_records(text, delimiter), _SAMPLE_RECORDS)))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    return max(_DELIMITERS[file_format], key=evenness)


def _table(text: str, delimiter: str) -> list[Record]:
    """The header and what follows it."""
    records = list(_records(text, delimiter))
    if not records or not text.strip(",;|\t\r\n "):
        raise BadInput("The file has no rows. Ask the sender to export it again.")
    if any("\n" in cell or "\r" in cell for record in records for cell in record):
        _refuse_runaway_quote(text, delimiter)
    return records[header_position(records[:_SAMPLE_RECORDS], _set_apart(text, delimiter)) :]


def _set_apart(text: str, delimiter: str) -> set[int]:
    """The records before an empty row, unless the next has one too, and a first line whose comma is that of prose."""
    gaps, position = set(), -1
    for record in islice(_all_records(text, delimiter), _SAMPLE_RECORDS):
        if any(record):
            position += 1
        else:
            gaps.add(position)
    lines = _FIRST_TWO_LINES.match(text)
    is_prose = delimiter == "," and lines and ", " in lines[1] and ", " not in lines[2]
    return {at for at in gaps if at + 1 not in gaps} | ({0} if is_prose else set())


def _records(text: str, delimiter: str) -> Iterator[Record]:
    return filter(any, _all_records(text, delimiter))


def _all_records(text: str, delimiter: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return ([cell.strip() for cell in record] for record in reader)


def _refuse_runaway_quote(text: str, delimiter: str) -> None:
    """A quote that is never closed would turn the rows after it into one cell."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"A quote in the row at line {line} is not closed where its cell ends. Ask the sender to export it again."
        ) from None


def _rows(header: Record, body: list[Record]) -> Rows:
    if not body and holds_values(header):
        raise BadInput("The file has one row of values and no header. Ask the sender to add the columns' names.")
    used = sorted({column for record in (header, *body) for column, cell in enumerate(record) if cell})
    names = column_names(header, used)
    if len(body) * sum(len(name) + len('"": "", ') for name in names.values()) > MAX_OUTPUT_BYTES:
        raise OutputTooBig  # before building it: every row repeats every name
    return [{name: record[at] if at < len(record) else "" for at, name in names.items()} for record in body]

"""Times `Converter.convert` on generated files, in milliseconds: the median when warm, and the first call."""

import time
from statistics import median

from mailchute.settings import Settings
from mailchute_worker.conversion import Converter
from tests.conversion import samples

_OFFICE = "application/vnd.openxmlformats-officedocument."
_REPEATS = 5
_File = tuple[bytes, str, str]


def run() -> dict[str, float]:
    files = _files()
    converter = Converter(Settings.model_validate({}))
    try:
        cold = {"cold_start_ms": _milliseconds(converter, files["small_pdf_ms"])}
        return cold | {label: _warm_milliseconds(converter, file) for label, file in files.items()}
    finally:
        converter.close()


def _files() -> dict[str, _File]:
    page = [f"Item {number}: steel bolts M8, 12 boxes at 4.50 EUR" for number in range(40)]
    sheet: list[list[object]] = [[f"INV-{number}", "Müller GmbH", "2026-01-02", 12, 4.5] for number in range(10_000)]
    table = "invoice,supplier,date,boxes,price\n" + "".join(",".join(map(str, row)) + "\n" for row in sheet)
    return {
        "small_pdf_ms": (samples.pdf([page]), "a.pdf", "application/pdf"),
        "pdf_50_pages_ms": (samples.pdf([page] * 50), "a.pdf", "application/pdf"),
        "docx_ms": (samples.word(page), "a.docx", _OFFICE + "wordprocessingml.document"),
        "xlsx_ms": (samples.excel(sheet[:100]), "a.xlsx", _OFFICE + "spreadsheetml.sheet"),
        "csv_10000_rows_ms": (table.encode(), "a.csv", "text/csv"),
    }


def _warm_milliseconds(converter: Converter, file: _File) -> float:
    _milliseconds(converter, file)
    return median(_milliseconds(converter, file) for _ in range(_REPEATS))


def _milliseconds(converter: Converter, file: _File) -> float:
    started = time.perf_counter()
    if error := converter.convert(*file).error:
        raise RuntimeError(f"{file[1]} was not converted: {error}")
    return (time.perf_counter() - started) * 1000

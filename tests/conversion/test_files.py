import select
import socket
import sys

import magic
import pytest

from mailchute.settings import Settings
from mailchute_worker.conversion import Conversion, Converter
from tests.conversion import samples


@pytest.fixture(scope="module")
def convert():
    converter = Converter(Settings())
    yield lambda content, name: converter.convert(content, name, magic.from_buffer(content, mime=True))
    converter.close()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("../wrong.csv", samples.pdf([["Müller INV_001"], ["Total"]]), "Müller INV_001\n\nTotal"),
        ("a.docx", samples.word(["Bolts"], footer="IBAN DE02"), "## Invoice\n\nBolts\n\nIBAN DE02"),
        ("a.xlsx", samples.excel([["Item", "Net"], ["Bolt", 2.5]]), "| Item | Net |\n| - | - |\n| Bolt | 2.5 |"),
        ("a.pptx", samples.slides("Offer"), "# Offer"),
        ("a.htm", b"<p>Acme</p><h1>Due</h1><p>&lt;b&gt;</p>", "Acme\n\n# Due\n\n&lt;b&gt;"),
        ("page.csv", b"<html><body><p>Export</p></body></html>", "Export"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_documents_become_markdown(convert, name, content, expected):
    assert convert(content, name) == Conversion("docling", markdown=expected)


@pytest.mark.parametrize(
    ("name", "content", "value"),
    [
        ("A.CSV", "a;b\n1;é".encode("cp1252"), "é"),
        ("a.tsv", "a\tb\r\n1\té".encode("utf-16"), "é"),
        ("a.psv", b"a|b\n1|<a href=x>y</a>", "<a href=x>y</a>"),
    ],
)
def test_tables_become_rows_whatever_text_type_was_sniffed(convert, name, content, value):
    assert convert(content, name) == Conversion("tabular", rows=[{"a": "1", "b": value}])


@pytest.mark.parametrize(
    ("name", "content", "engine", "cause"),
    [
        ("scan.pdf", samples.pdf([None]), "docling", "MAILCHUTE_CONVERT_MODELS"),
        ("locked.pdf", samples.locked_pdf(), "docling", "password"),
        ("cut.pdf", samples.pdf([["Total"]])[:200], "docling", "damaged"),
        ("cut.docx", samples.word(["Total"])[:9000], "docling", "damaged"),
        ("blank.html", b"<html><body></body></html>", "docling", "No text"),
        ("wide.csv", b"a,b\n" + (b"1," + b"\x01" * 1000 + b"x\n") * 6000, "tabular", "larger than 32 MiB"),
        ("photo.png", samples.png(), "none", "MAILCHUTE_CONVERT_MODELS"),
        ("note.txt", b"Dear customer", "none", "text/plain"),
        ("empty.pdf", b"", "none", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_files_fault_is_an_error_that_says_why(convert, name, content, engine, cause):
    conversion = convert(content, name)
    assert (conversion.engine, conversion.markdown, conversion.rows) == (engine, None, None)
    assert cause in conversion.error


def test_scanned_pages_among_text_are_named(convert):
    markdown = convert(samples.pdf([["Cover"], None, None]), "a.pdf").markdown
    assert markdown.startswith("Cover")
    assert "not read: 2, 3" in markdown


def test_a_page_fetches_nothing(convert, tmp_path):
    (secret := tmp_path / "secret.html").write_text("<p>classified</p>")
    with socket.create_server(("127.0.0.1", 0)) as server:
        sources = f"http://127.0.0.1:{server.getsockname()[1]}/a.png", secret.as_uri(), secret
        tags = "".join(f'<img src="{url}"><iframe src="{url}"></iframe>' for url in sources)
        markdown = convert(f"<html><body><p>Hello</p>{tags}</body></html>".encode(), "a.html").markdown
        assert select.select([server], [], [], 0)[0] == []
    assert "Hello" in markdown
    assert "classified" not in markdown


def test_without_docling_the_error_names_the_extra(convert, monkeypatch):
    monkeypatch.setitem(sys.modules, "docling", None)
    assert "its docling extra" in convert(samples.pdf([["Total"]]), "a.pdf").error
    assert convert(b"a,b\n1,2", "a.csv").rows == [{"a": "1", "b": "2"}]


def test_missing_model_packages_cost_only_the_scans(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    converter = Converter(Settings(convert_models=True))
    try:
        assert "models-local" in converter.convert(samples.png(), "a.png", "image/png").error
        assert "models-local" in converter.convert(samples.pdf([None]), "a.pdf", "application/pdf").error
        assert "Cover" in converter.convert(samples.pdf([["Cover"], None]), "a.pdf", "application/pdf").markdown
    finally:
        converter.close()

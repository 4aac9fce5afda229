import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailchute.errors import BadInput
from mailchute_worker.conversion.tabular import read_table

CLEAN = "Supplier,Item,Total\nMüller,naïve,12€\nCafé,Bolt,007\n"
ROWS = [{"Supplier": "Müller", "Item": "naïve", "Total": "12€"}, {"Supplier": "Café", "Item": "Bolt", "Total": "007"}]


def rows(text, encoding="utf-8"):
    return read_table(text.encode(encoding), "csv")["rows"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_encodings_and_delimiters(encoding, delimiter):
    assert rows(CLEAN.replace(",", delimiter), encoding) == ROWS


def test_a_table_of_nothing_but_euro_amounts_is_no_noise():
    assert rows("Net;VAT;Gross\n" + "€100;€21;€121\n" * 20, "cp1252")[0]["VAT"] == "€21"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("Bolt", "Bo\x00lt") + "\x1a",
        "sep=:\r\n" + CLEAN.replace(",", ":"),
        "Open items\n\n" + CLEAN,
        "Open items,,\n,,\n" + CLEAN,
        ",,Open items\nAccount:,4711\nPrinted,2026-01-02\n" + CLEAN,
        "Open items, by supplier\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(text):
    assert rows(text) == ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,a,,a (2)\n1,2,3,4", [{"a": "1", "a (3)": "2", "column 3": "3", "a (2)": "4"}]),
        ("a,b\n1\n1,2,3", [{"a": "1", "b": "", "column 3": ""}, {"a": "1", "b": "2", "column 3": "3"}]),
        (
            "a,b\n1,2,3,4\n5,6,7,8",
            [dict(zip(("a", "b", "column 3", "column 4"), r, strict=True)) for r in ("1234", "5678")],
        ),
        (",total\nx,5", [{"column 1": "x", "total": "5"}]),
        ('a,b\n"one\ntwo","say ""hi"", twice"', [{"a": "one\ntwo", "b": 'say "hi", twice'}]),
        ("item;net, EUR\nBolt;1,50", [{"item": "Bolt", "net, EUR": "1,50"}]),
        ("total\n1,50\n2,75", [{"total": "1,50"}, {"total": "2,75"}]),
        ("Sales\nitem,2025,2026\nBolt,1,2", [{"item": "Bolt", "2025": "1", "2026": "2"}]),
        ('size,n\n12" pipe,=1+1', [{"size": '12" pipe', "n": "=1+1"}]),
        ("name;v\nnaïve;12€\n", [{"name": "naïve", "v": "12€"}]),
        ("a,b\n", []),
    ],
)
def test_awkward_tables(text, expected):
    assert rows(text) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'a,b\n1,2\n"3,4\n5,6\n', "line 3"),
        (b'a,b\n"1,2\n"3",4\n', "line 2"),
        (b"\n,,\n", "no rows"),
        (b"INV-1,12.50\n", "no header"),
        (b"\x81\x8d\x00\x01" * 9, "encoding"),
        (CLEAN.encode("utf-16-le"), "encoding"),
        ("Завод Прогресс;Доставка\n".encode("cp1251") * 20, "encoding"),
        ("供应商,金额\n北京华信有限公司,12.50\n".encode("gbk"), "encoding"),
        (b"name," * 5000 + b"\n" + b"1,2\n" * 5000, "larger than 32 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read_table(content, "csv")


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.text('aé東1,;|" \n', max_size=6), min_size=3, max_size=3), max_size=6), st.sampled_from(",;\t")
)
def test_every_cell_that_a_spreadsheet_writes_comes_back(body, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([["x", "y", "z"], *body])
    stripped = [[cell.strip() for cell in record] for record in body]
    assert rows(file.getvalue()) == [dict(zip("xyz", record, strict=True)) for record in stripped if any(record)]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Statement,ACME Ltd\nInvoice,Date,Amount\nA-1,2026-01-02,5", "Invoice Date Amount"),
        ("Customer,ACME\nCurrency,EUR\nInvoice,Date,Net,Tax\nA-1,2026-01-02,5,1", "Invoice Date Net Tax"),
        ("Customer;ACME Ltd;\n;;\nItem;Colour;Size\nBolt;red;small", "Item Colour Size"),
        ("Customer;ACME Ltd;\n\nItem;Amount\nBolt;5", "Item Amount"),
        ("Open items, January\nInvoice,Amount\nA-1,5", "Invoice Amount"),
        ("Name,City\nAnn,Oslo,new,paid\nBob,Rome,old,due", "Name City column 3 column 4"),
        ("Name, City\nAnn,Oslo\nBob,Rome", "Name City"),
        ("Name,City\n\nAnn,Oslo\nBob,Rome", "Name City"),
        ("Item,Amount\nBolt,unknown\nNut,5", "Item Amount"),
    ],
)
def test_two_cells_are_a_title_only_where_something_tells_them_from_a_header(text, header):
    assert " ".join(rows(text)[0]) == header

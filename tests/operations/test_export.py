import csv
from dataclasses import replace

import pytest

from mailchute.export import export_name, index_row
from tests.end_to_end.supplier import invoice, pdf, sha256
from tests.system import System


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    system = System(data_dir=tmp_path_factory.mktemp("data"))
    system.receive(invoice("invoice", pdf()), system.mailbox())
    yield system.documents()[0]
    system.close()


def index_of(folder):
    with (folder / "index.csv").open(encoding="utf-8-sig", newline="") as index:
        return list(csv.DictReader(index))


def test_files_of_one_name_are_all_written_and_listed(each_database, tmp_path):
    system, folder = each_database, tmp_path / "new" / "folder"
    hq = system.mailbox()
    for subject in "Rechnung März", "=1+1":
        system.receive(invoice(subject, pdf()), hq)
    system.receive(invoice("elsewhere", pdf()), system.mailbox("globex/shop"))
    system.decide.void(system.receive(invoice("voided", pdf()), hq).parts[0].document_id)

    for _ in range(2):
        printed = system.cli("documents", "export", folder, "--org", "acme", "--json").json
        rows = index_of(folder)
        assert [row["subject"] for row in rows] == ["'=1+1", "Rechnung März"]
        assert [sha256((folder / row["file"]).read_bytes()) for row in rows] == [line["sha256"] for line in printed]
        assert len(list(folder.iterdir())) == 3


def test_a_missing_object_fails_the_export_but_not_the_other_files(embedded, tmp_path):
    mailbox = embedded.mailbox()
    for subject in "sound", "missing":
        embedded.receive(invoice(subject, pdf()), mailbox)
    embedded.stores.documents.delete(embedded.documents()[0].key)
    assert "reconcile --repair" in embedded.cli("documents", "export", tmp_path / "out", code=1).stderr
    assert [row["subject"] for row in index_of(tmp_path / "out")] == ["sound"]


def test_a_later_export_names_the_files_of_withdrawn_documents(embedded, tmp_path):
    mailbox, folder = embedded.mailbox(), tmp_path / "out"
    for _ in range(3):
        embedded.receive(invoice("invoice", pdf()), mailbox)
    voided, erased, standing = embedded.documents()
    embedded.cli("documents", "export", folder)
    embedded.decide.void(voided.id)
    embedded.cli("mail", "erase", erased.mail_id, "-y")
    said = embedded.cli("documents", "export", folder, "--tag", "other").stderr
    assert f"{export_name(voided)} is left from an earlier export. Its document was voided." in said
    assert f"{export_name(erased)} is left from an earlier export. Its document was erased" in said
    assert (export_name(standing) in said, len(list(folder.iterdir()))) == (False, 4)


def test_an_empty_filter_or_an_unknown_organization_is_refused(embedded, tmp_path):
    embedded.receive(invoice("invoice", pdf()), embedded.mailbox())
    for command in ("documents", "export", tmp_path / "out"), ("replay", "--all"), ("mail", "list"):
        for option in "--mailbox", "--org", "--tag", "--sender", "--text":
            assert "it is empty" in embedded.cli(*command, option, " " * (option == "--tag"), code=2).stderr
        assert "'acne' has no mailbox" in embedded.cli(*command, "--org", "acne", code=1).stderr
    assert not (tmp_path / "out").exists()


def test_somebody_elses_index_is_not_replaced(embedded, tmp_path):
    (tmp_path / "index.csv").write_text("mine")
    embedded.cli("documents", "export", tmp_path, code=1)
    assert (tmp_path / "index.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "stem", "extension"),
    [
        ("Rechnung März.PDF", "Rechnung_März", ".PDF"),
        ("../..\\a:b*?.pdf", "a_b", ".pdf"),
        ("invoice.exe", "invoice.exe", ".pdf"),
        ("..", "document", ".pdf"),
        ("請" * 200, "請" * 40, ".pdf"),
    ],
)
def test_a_name_is_valid_everywhere(document, name, stem, extension):
    expected = f"{document.received_at.date()}_{stem}_{document.id[:16]}{extension}"
    assert export_name(replace(document, name=name)) == expected


@pytest.mark.parametrize("written", ["=1", "+1", "-1", "@A1", "\t=1", "\r\n=1", "＝1", "a;=1", 'a;"=1'])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_cell_is_a_formula(document, written, delimiter):
    line = index_row(replace(document, name=written, tag=written, metadata=document.metadata | {"subject": written}))
    [cells] = csv.reader(line.decode().splitlines(), delimiter=delimiter)
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@＝"))]

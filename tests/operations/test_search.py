from benchmarks.scale import fill
from mailchute import search
from mailchute.queries.documents import document_feed
from mailchute.queries.listing import Filter
from tests.end_to_end.supplier import invoice, pdf
from tests.web.site import mail_with


def test_mail_is_found_by_all_that_an_operator_may_know(each_database):
    system = each_database
    mailbox, _ = system.mailbox(), system.mailbox("globex/shop")
    content = invoice(
        "Überweisung INV1042 請求書", pdf(), From="Initech <ap@initech.example>", Message_ID="<x77q@mx.example>"
    )
    content = content.replace(b"invoice.pdf", b"timesheet.pdf").replace(b"Please", b"Kindly")
    wanted = system.receive(content, mailbox, "bounce@relay.example", queue_id="4XkQz81Bc9").mail
    system.receive(content, mailbox, "bounce@relay.example", queue_id="7FFA31", client_address="192.0.2.1")
    system.receive(invoice("other", pdf(), Message_ID="<a@b.example>"), mailbox)

    def found(*arguments):
        return [line["id"] for line in system.cli("mail", "list", "--json", *arguments).json]

    known = "uberweis", "1042", "請求", "ap@initech.example", "bounce@relay", "timesheet.pdf", "kindly"
    for words in *known, "<x77q@mx.example>", "4XkQz81Bc9", "7ffa31", "kindly 1042", "'kindly':* & !(1042\\":
        assert found(words) == [wanted.id], words
    assert found("--sender", "initech.example", "kindly") == [wanted.id]
    for arguments in ["kindly other"], ["%"], ["kindly", "--org", "globex"], ["--sender", "kindly"]:
        assert found(*arguments) == [], arguments


def test_both_ways_of_searching_find_the_same_mail(each_database, monkeypatch):
    system = each_database
    fill(system.stores, 1200)  # more than two pages
    for few, common in (0, 0), (10_000, 10_000):
        monkeypatch.setattr(search, "_FEW", few)
        monkeypatch.setattr(search, "_COMMON", common)
        assert len({mail.id for mail in system.mail(text="invoice")}) == 1200
        assert [mail.subject.split()[1] for mail in system.mail(text="overd invoice")] == ["1004", "753", "502", "251"]
        assert len(system.documents(text="overdue", org="org0", mailbox="org0/box0")) == 2
        assert system.mail(text="freight rent") == []


def test_numbers_are_found_as_people_type_them(each_database):
    system, mailbox = each_database, each_database.mailbox()
    wanted = system.receive(invoice("INV-2027-00412 over 1,234.50", Message_ID="<a@b.example>"), mailbox).mail
    system.receive(invoice("INV-2027-00413 over 234.50", Message_ID="<b@b.example>"), mailbox)
    for words in "412", "00412", "INV202700412", "INV-2027-00412", "INV-2027-412", "1234.50", "1,234.50":
        assert [mail.id for mail in system.mail(text=words)] == [wanted.id], words


def test_a_search_of_documents_leaves_out_the_other_files_of_a_mail(each_database):
    system = each_database
    system.configure(convert=True)
    files = {
        f"INV-{number}.csv": f"item,price\n{item},4\nInk,9\n".encode()
        for number, item in ((7001, "Paper"), (7002, "Toner"))
    }
    system.receive(mail_with("Quarterly", files), system.mailbox(types=["csv"]))
    system.drain()
    both = list(files)
    for words, names in ("INV-7002", both[1:]), ("paper", both[:1]), ("ink", both), ("quarterly", both):
        assert sorted(each.name for each in system.documents(text=words)) == names, words
        assert sorted(each.name for each in document_feed(system.stores.database, Filter(text=words), 9)) == names

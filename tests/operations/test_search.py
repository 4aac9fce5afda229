from benchmarks.scale import fill
from mailchute import search
from tests.end_to_end.supplier import invoice, pdf


def test_mail_is_found_by_all_that_an_operator_may_know(each_database):
    system = each_database
    mailbox = system.mailbox()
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

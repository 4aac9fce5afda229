from datetime import timedelta

from sqlalchemy import text, update

from benchmarks.scale import fill
from mailchute import clock, search
from mailchute.queries.documents import document_feed, list_documents
from mailchute.queries.listing import Filter
from mailchute.queries.mail import list_mail
from mailchute.stores.database import Database
from mailchute.tables.mail import documents, mails
from tests.end_to_end.supplier import invoice, pdf
from tests.operations.helpers import execute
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


def test_pages_of_many_matches_are_exact_where_numbers_and_times_disagree(each_database, monkeypatch):
    system, now = each_database, clock.now()
    fill(system.stores, 3000)
    monkeypatch.setattr(search, "_FEW", 0)
    monkeypatch.setattr(search, "_COMMON", 10_000)
    for rest in range(7):  # as after an import, and with many at the same moment
        moved = (mails.c.number % 7 == rest) & (mails.c.number % 3 == 0)
        execute(system, update(mails).where(moved).values(received_at=now - timedelta(hours=rest * 9)))
    execute(system, update(documents).where(documents.c.mail_id == mails.c.id).values(received_at=mails.c.received_at))
    # The sample knows nothing of voiding, so here it promises more than there is.
    voided = (documents.c.mail_id == mails.c.id) & (mails.c.number > 1000) & (mails.c.number % 50 != 0)
    execute(system, update(documents).where(voided).values(voided_at=now))

    def walk(list_page, wanted):
        found = []
        with system.stores.database.read() as connection:
            while page := list_page(connection, wanted, 200, (found[-1].received_at, found[-1].id) if found else None):
                found += page
                if len(page) < 200:
                    break
        return [each.id for each in found]

    for list_page in list_mail, list_documents:
        for place in {}, {"org": "org0"}, {"mailbox": "org0/box0", "until": now - timedelta(hours=2)}:
            assert walk(list_page, Filter(text="invoice", **place)) == walk(list_page, Filter(**place)) != []


def test_the_sample_of_a_search_has_its_index(database_url):
    database = Database(database_url, 5)
    database.migrate()
    with database.read() as connection:
        definition = connection.scalar(text("SELECT pg_get_indexdef('mail_search_sample'::regclass)"))
    database.close()
    assert f"number % ({search._INDEXED_STEP})" in definition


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

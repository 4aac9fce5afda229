from mailchute.queries.documents import content_of
from mailchute.stores.jobs import Queue
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256


def test_a_mail_becomes_a_document_and_a_conversion_job(each_way):
    mailbox, file = each_way.mailbox(), pdf()
    mail_id = each_way.accept(invoice("Invoice 7", file), mailbox.address_for("ar-invoices").upper())
    each_way.drain()

    [document] = each_way.documents()
    assert (document.mail_id, document.mailbox, document.tag) == (mail_id, "acme/hq", "ar-invoices")
    assert (document.name, document.content_type, document.sha256) == ("invoice.pdf", "application/pdf", sha256(file))
    assert content_of(each_way.stores.documents, document) == file
    assert document.metadata == {
        "sender": SENDER,
        "from": [f"Vendor Billing <{SENDER}>"],
        "to": ["accounts@acme.example"],
        "cc": [],
        "subject": "Invoice 7",
        "body": "Please find our invoice attached.",
        "date": "2024-01-15T10:30:00Z",
    }
    assert each_way.events() == []
    assert each_way.stores.jobs.waiting(Queue.CONVERSION) == 1

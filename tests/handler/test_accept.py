import pytest

from mailchute.envelope import Envelope
from mailchute.errors import Unavailable
from mailchute.stores.jobs import Queue
from mailchute_handler.accept import accept
from tests.end_to_end.supplier import SENDER, invoice, pdf


def from_client(address):
    return Envelope(SENDER, "box@mailchute.test", address)


def counts(system):
    return len(list(system.stores.raw.copies())), system.stores.jobs.waiting(Queue.MAIL)


def test_redis_spares_a_retry_but_not_a_copy_from_elsewhere(on_services):
    stores, mail = on_services.stores, invoice("Invoice", pdf())
    first = accept(stores, mail, from_client("192.0.2.1"))
    retry = accept(stores, b"Received: later\r\n" + mail, from_client("192.0.2.1"))
    assert (first.duplicate, retry.duplicate, retry.mail_id, counts(on_services)) == (
        False,
        True,
        first.mail_id,
        (1, 1),
    )
    assert accept(stores, mail, from_client("192.0.2.2")).duplicate
    assert counts(on_services) == (2, 2)


@pytest.mark.parametrize("broken", [{"s3_raw_bucket": "never-made"}, {"amqp_url": "amqp://127.0.0.1:1"}])
def test_redis_does_not_learn_of_a_mail_that_is_not_safe(on_services, broken):
    mail, working = invoice("Invoice", pdf()), {name: getattr(on_services.settings, name) for name in broken}
    on_services.configure(**broken)
    with pytest.raises(Unavailable):
        accept(on_services.stores, mail, from_client("192.0.2.1"))
    on_services.configure(**working)
    accept(on_services.stores, mail, from_client("192.0.2.1"))
    assert counts(on_services) == (1, 1)


def test_an_overlong_sender_keeps_its_real_domain(embedded):
    sender = "a" * 497 + "@vendor.example" + ".forger.example"
    story = embedded.receive(invoice("Invoice"), embedded.mailbox(), sender)
    assert story.mail.sender.endswith(".forger.example")

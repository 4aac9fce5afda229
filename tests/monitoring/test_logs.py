"""Logs carry the ids that lead to a mail, and no secret, subject or body."""

import io
import json
from urllib.parse import urlsplit

import pytest

from mailchute.envelope import Envelope
from mailchute.errors import Unavailable
from mailchute.logs import configure_logs
from mailchute_handler.intake import Intake
from stack.machine import LOOPBACK, reserve_port, wait_until
from tests.end_to_end.supplier import SENDER, invoice, pdf

SUBJECT, BODY, QUEUE_ID = "Confidential takeover", "Please find our invoice", "4Xq7Queue"


@pytest.fixture
def logs():
    configure_logs("debug", stream := io.StringIO())
    return stream


def lines(logs, *secrets):
    assert not [word for word in (SUBJECT, BODY, *secrets) if word in logs.getvalue()]
    return {line["event"]: line for line in map(json.loads, logs.getvalue().splitlines())}


def hand_over(system, mailbox):
    envelope = Envelope(SENDER, mailbox.address, LOOPBACK, queue_id=QUEUE_ID)
    return Intake(system.stores).answer(invoice(SUBJECT, pdf()), envelope)


def quote_the_mail(*arguments):
    raise ValueError(f"cannot read {SUBJECT} {BODY}")


def test_handler_and_worker_log_both_ids(embedded, logs):
    mail_id = hand_over(embedded, embedded.mailbox()).split()[-1]
    embedded.drain()
    for event in ("accepted", "processed"):
        assert (lines(logs)[event]["mail_id"], lines(logs)[event]["queue_id"]) == (mail_id, QUEUE_ID)


def test_a_bug_in_the_worker_is_located_without_its_message(embedded, logs, monkeypatch):
    monkeypatch.setattr("mailchute_worker.processing.judge.read_mail", quote_the_mail)
    embedded.configure(retry_seconds=0.001)
    mail_id = hand_over(embedded, embedded.mailbox()).split()[-1]
    with embedded.worker():
        wait_until(embedded.mail, "the mail to fail")
    logged = lines(logs)
    assert [logged[event]["mail_id"] for event in ("will retry", "giving up", "failed")] == [mail_id] * 3
    assert logged["failed"]["queue_id"] == QUEUE_ID
    assert logged["will retry"]["error"] == "ValueError" and "quote_the_mail" in logged["will retry"]["exception"]


def test_a_bug_in_the_handler_is_located_without_its_message(embedded, logs, monkeypatch):
    monkeypatch.setattr("mailchute_handler.accept.identify", quote_the_mail)
    assert hand_over(embedded, embedded.mailbox()).startswith("4.3.0")
    assert lines(logs)["deferred"]["queue_id"] == QUEUE_ID


@pytest.mark.parametrize("fault", ["wrong password", "no server"])
def test_failing_services_give_no_password_away(on_services, logs, fault):
    def spoiled(url):
        url = url.replace(urlsplit(url).password, "s3cret")
        return url if fault == "wrong password" else url.replace(f":{urlsplit(url).port}", f":{reserve_port()}")

    mailbox = on_services.mailbox()
    urls = {name: spoiled(getattr(on_services.settings, name)) for name in ("database_url", "amqp_url", "redis_url")}
    on_services.configure(**urls)
    answer = hand_over(on_services, mailbox)
    with pytest.raises(Unavailable):
        on_services.drain()
    logged = lines(logs, "s3cret", on_services.settings.aws["AWS_SECRET_ACCESS_KEY"])
    assert {"going on without Redis", "deferred", "outage"} <= set(logged)
    assert logged["deferred"]["queue_id"] == QUEUE_ID and "s3cret" not in answer

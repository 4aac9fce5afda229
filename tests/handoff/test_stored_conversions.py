import signal

import psutil
import pytest
from sqlalchemy import delete, func, select

from mailchute.errors import NotFound
from mailchute.queries.conversions import get_conversion
from mailchute.stores.jobs import Queue
from mailchute.tables.handoff import conversions, run_mails, work_items
from mailchute.tables.mail import documents, mails, parts
from mailchute.tables.tasks import tasks
from stack.machine import wait_until
from tests.conversion import samples
from tests.handoff.targets import ROWS, TABLE, attachments_of, letter, statuses


def conversion(system, document, org=None):
    with system.stores.database.read() as connection:
        return get_conversion(connection, document.id[:10], org)


def test_a_job_gives_rows_that_are_stored_searchable_and_announced(each_way, hook):
    each_way.configure(convert=True, webhook_private_networks="127.0.0.1")
    mailbox = each_way.mailbox(types="any", event_url=hook.url)
    for subject in "first", "a reminder with the same file":
        each_way.receive(letter(subject, ("zones.csv", TABLE)), mailbox)
    [document] = each_way.documents()
    assert conversion(each_way, document) is None
    each_way.drain()

    stored = conversion(each_way, document, "acme").as_json()
    assert (stored["parseEngine"], stored["rows"], list(stored["rows"][0])) == ("tabular", ROWS, ["Zone", "Amount"])
    assert len(each_way.mail(text="north")) == 2
    assert [call.json["type"] for call in hook.calls] == ["document.created", "document.converted"]
    assert each_way.stores.jobs.waiting(Queue.CONVERSION) == 0
    with pytest.raises(NotFound):
        conversion(each_way, document, "rival")


def test_a_mail_that_repeats_a_converted_file_is_found_by_its_text(system):
    mailbox = system.mailbox(types="any")
    for subject in "first", "a reminder":
        system.accept(letter(subject, ("zones.csv", TABLE)), mailbox)
        system.drain()
    assert len(system.mail(text="north")) == 2


def test_docling_reads_a_pdf_for_the_run(system, hook):
    mailbox = system.mailbox(output="inbox", target_url=hook.url)
    system.accept(letter("pdf", ("Invoice.PDF", samples.pdf([["Forty steel bolts"]]))), mailbox)
    system.drain()

    [file] = hook.calls[0].json["rows"][0]["attachments"]
    assert (file["parseEngine"], file["extension"], file["contentType"]) == ("docling", "pdf", "application/pdf")
    assert "Forty steel bolts" in file["markdown"]
    assert len(system.mail(text="bolts")) == 1


def test_two_workers_convert_a_file_once_in_each_organization(both, converted):
    both.configure(convert_processes=2)
    boxes = [both.mailbox(name, output="inbox") for name in ("acme/a", "acme/b", "rival/a")]
    for mailbox in boxes * 3:
        both.receive(letter("same", ("a.csv", TABLE)), mailbox)
    with both.worker(), both.worker():
        wait_until(lambda: all("rows" in file for box in boxes for file in attachments_of(both, box)), "rows")
    assert converted == [TABLE, TABLE]


def test_the_same_bytes_under_another_name_get_their_own_result(system):
    mailbox, text = system.mailbox(output="inbox"), b"part\nbolts\n"
    system.accept(letter("twins", ("a.txt", text), ("a.psv", text), ("head.csv", b"a,b\n")), mailbox)
    system.drain()
    plain, table, only_a_header = attachments_of(system, mailbox)
    assert (plain["parseEngine"], table["rows"], only_a_header["rows"]) == ("none", [{"part": "bolts"}], [])
    assert "text/plain are not converted" in plain["parseError"]


def test_a_converter_that_hangs_gives_a_parse_error_and_blocks_nothing(system, hook):
    system.configure(convert_timeout_seconds=0.5)
    mailbox, before = system.mailbox(output="inbox", target_url=hook.url), set(psutil.Process().children())
    with system.worker():
        system.accept(letter("warm", ("a.csv", TABLE)), mailbox)
        hook.wait_for(1)
        [converter] = set(psutil.Process().children()) - before
        converter.send_signal(signal.SIGSTOP)
        system.accept(letter("hangs", ("b.csv", b"b,c\n1,2\n")), mailbox)
        hook.wait_for(2)
        system.accept(letter("after", ("c.csv", b"c,d\n1,2\n")), mailbox)
        hook.wait_for(3)
    after, hung, _ = (row["attachments"][0] for row in hook.calls[2].json["rows"])
    assert "took longer than 0.5 s" in hung["parseError"]
    assert (hung["parseEngine"], after["rows"]) == ("tabular", [{"c": "1", "d": "2"}])

    again = system.cli("inbox", mailbox.name, "--convert-again", "--json")
    assert again.json[1]["attachments"][0]["rows"] == [{"b": "1", "c": "2"}]
    assert "Queued 1 file" in again.stderr


def test_with_conversion_off_the_jobs_stay_and_the_run_says_so(system, hook):
    system.configure(convert=False)
    system.accept(letter("off", ("a.csv", TABLE)), system.mailbox(output="inbox", target_url=hook.url))
    system.drain()
    [file] = hook.calls[0].json["rows"][0]["attachments"]
    assert "MAILCHUTE_CONVERT is off" in file["parseError"]
    assert system.stores.documents.get(file["storedName"]) == TABLE
    assert system.stores.jobs.waiting(Queue.CONVERSION) == 1


def test_a_missing_object_ends_in_a_parse_error(system):
    system.configure(retry_seconds=0.001)
    mailbox = system.mailbox(output="inbox")
    system.receive(letter("lost", ("a.csv", TABLE)), mailbox)
    system.stores.documents.delete(system.documents()[0].key)
    assert "reconcile --repair" in system.cli("inbox", mailbox.name, "--json").json[0]["attachments"][0]["parseError"]


@pytest.mark.parametrize("handed_on", [False, True])
def test_deleting_mail_takes_its_content_along_and_leaves_no_task_stuck(both, hook, handed_on):
    for output in "inbox", "work-items":
        mailbox = both.mailbox(f"acme/{output}", output=output, target_url=hook.url, event_url=hook.url)
        both.receive(letter("secret", ("a.csv", TABLE)), mailbox)
    if handed_on:
        both.drain()
        both.cli("runs", "start", "acme/work-items")
    calls = len(hook.calls)
    with both.stores.database.write() as connection:
        for table in parts, documents, mails:
            connection.execute(delete(table))
    both.drain()

    with both.stores.database.read() as connection:
        for table in conversions, run_mails, work_items:
            assert connection.scalar(select(func.count()).select_from(table)) == 0
        assert connection.scalars(select(tasks.c.id).where(tasks.c.lane.is_not(None))).all() == []
    assert len(hook.calls) == calls
    assert statuses(both) == ["succeeded", "succeeded", "skipped"] * handed_on

import time

import pytest

from mailchute.notes import Action, Note
from mailchute.stores.jobs import Queue
from mailchute_worker.operations.sweep import sweep
from tests.end_to_end.supplier import invoice, pdf
from tests.operations.helpers import ago, drop_tasks, store_only, watermark, with_empty_database


def swept(system):
    """The keys that have a job in the tasks table, after a sweep with next to no grace."""
    system.configure(sweep_seconds=0.001)
    time.sleep(0.02)  # file times are coarse
    sweep(system.stores)
    return sorted(task.payload["key"] for task in system.tasks(Queue.MAIL))


def test_only_a_copy_with_no_record_and_no_job_gets_one(each_database):
    system = each_database
    mailbox = system.mailbox()
    system.receive(invoice("recorded"), mailbox)
    lost, erased = (store_only(system, invoice(subject, pdf()), mailbox) for subject in ("lost", "erased"))
    system.stores.raw.add_note(Note(erased.mail_id, Action.ERASED, "operator"))
    sweep(system.stores)
    assert system.tasks(Queue.MAIL) == []  # within the grace period

    assert swept(system) == swept(system) == [lost.key]
    assert watermark(system) > lost.envelope.received_at
    system.drain()
    assert [document.mail_id for document in system.documents()] == [lost.mail_id]
    assert swept(system) == []
    assert len(system.tasks("sweep")) == 1


def test_a_fresh_database_leaves_old_mail_to_replay(embedded, request, tmp_path):
    embedded.receive(invoice("handled", pdf()), embedded.mailbox(), received_at=ago(seconds=1))
    with_empty_database(embedded, request, tmp_path)
    for file in (tmp_path / "data" / "raw").rglob("*.eml"):
        file.touch()  # as a restore does
    assert swept(embedded) == []


def test_a_backlog_is_left_alone_and_a_wiped_queue_loses_nothing(on_services):
    system = on_services
    mailbox = system.mailbox()
    ids = sorted(system.accept(invoice(f"waiting {count}", pdf()), mailbox) for count in range(3))
    assert swept(system) == []
    assert watermark(system) <= max(mailbox.installed_at, min(each.stored_at for each in system.stores.raw.copies()))
    assert "3 not proved yet" in system.cli("reconcile").text

    with system.stores.broker._shared_link() as link:
        link.channel.queue_purge(Queue.MAIL.value)
    system.drain()  # its own sweep is due
    assert sorted(document.mail_id for document in system.documents()) == ids


@pytest.mark.parametrize("convert", [True, False])
def test_a_lost_conversion_job_comes_back_unless_others_convert(each_database, convert):
    system = each_database
    [part] = system.receive(invoice("scan", pdf()), system.mailbox()).parts
    system.configure(convert=convert)
    swept(system)
    assert system.tasks(Queue.CONVERSION) == []  # it is still in the outbox

    drop_tasks(system, "publish")
    swept(system)
    assert [job.payload["data"]["id"] for job in system.tasks(Queue.CONVERSION)] == [part.document_id] * convert


def test_a_damaged_note_does_not_stop_the_sweep(embedded):
    mailbox = embedded.mailbox()
    noted, lost = (store_only(embedded, invoice(subject), mailbox) for subject in ("noted", "lost"))
    embedded.stores.raw.objects.put(f"notes/{noted.mail_id}/20240115T103000000000-erased.json", b"{")
    embedded.configure(sweep_seconds=0.001)
    sweep(embedded.stores)
    assert [task.payload["key"] for task in embedded.tasks(Queue.MAIL)] == [lost.key]

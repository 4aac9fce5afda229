import os
import socket

import pytest
from sqlalchemy import delete, update

from mailchute.notes import Action, Note
from mailchute.queries.documents import content_of
from mailchute.tables.mail import documents, parts
from mailchute.tables.tasks import tasks
from mailchute_worker.operations import check_mail
from tests.end_to_end.supplier import invoice, pdf, sha256
from tests.operations.helpers import (
    ago,
    all_tasks,
    cut,
    drop_tasks,
    execute,
    object_keys,
    records,
    store_only,
    with_empty_database,
)


@pytest.fixture(autouse=True)
def _nothing_is_in_hand(monkeypatch):
    monkeypatch.setattr(check_mail, "_IN_HAND_SECONDS", 0)


def problems(system, *options, code):
    return sorted(line["problem"] for line in system.cli("reconcile", "--json", *options, code=code).json)


def test_a_sound_system_agrees_with_mail_still_waiting(each_database):
    mailbox = each_database.mailbox()
    each_database.receive(invoice("done", pdf()), mailbox)
    each_database.accept(invoice("waiting", pdf()), mailbox)
    expected = "Stored copies: 2 (1 waiting for a worker). Documents: 1. Everything agrees.\n"
    assert each_database.cli("reconcile", "--verify").text == expected


def test_every_disagreement_is_found_and_mended(each_way):
    system, objects = each_way, each_way.stores.documents
    mailbox = system.change(system.mailbox(), installed_at=ago(days=1))  # S3 gives times in whole seconds
    for count in range(4):
        system.receive(invoice(f"invoice {count}", pdf()), mailbox)
    missing, short, flipped, unlisted = system.documents()
    for document in missing, short, flipped:
        objects.delete(document.key)
    objects.put(short.key, b"%PDF")
    objects.put(flipped.key, bytes(flipped.size))
    objects.put(missing.key.replace(missing.id, "0" * 32), b"stray")
    execute(system, delete(parts).where(parts.c.mail_id == unlisted.mail_id))
    execute(system, delete(documents).where(documents.c.id == unlisted.id))
    store_only(system, invoice("lost", pdf()), mailbox)
    held, erased = (system.receive(invoice("odd tag"), mailbox.address_for("odd")).mail for _ in range(2))
    system.stores.raw.add_note(Note(held.id, Action.DISCARDED, "clerk"))
    system.stores.raw.add_note(Note(erased.id, Action.ERASED, "clerk"))
    execute(system, update(tasks).where(tasks.c.id == system.tasks("publish")[1].id).values(created_at=ago(hours=1)))
    before = records(system), all_tasks(system), object_keys(system)

    assert problems(system, code=1) == [
        *("damaged_object", "incomplete_record", "missing_object", "orphan_object", "orphan_object", "stuck_event"),
        *("unapplied_decision", "unfinished_erasure", "unfinished_erasure", "unrecorded_copy"),
    ]
    assert (records(system), all_tasks(system), object_keys(system)) == before

    system.change(mailbox, types=["pdf", "xml"])
    system.cli("reconcile", "--repair")
    assert problems(system, "--verify", "--repair", code=0) == ["damaged_object"]
    assert problems(system, "--verify", code=0) == []
    assert [sha256(content_of(objects, each)) == each.sha256 for each in system.documents()] == [True] * 5
    assert [mail.id for mail in system.mail(status="discarded")] == [held.id]
    assert system.mail(status="held") == []


def test_lost_raw_mail_stays_a_disagreement_and_protects_stray_objects(each_database):
    system = each_database
    mailbox = system.mailbox()
    system.receive(invoice("recorded", pdf()), mailbox)
    system.accept(invoice("waiting", pdf()), mailbox)
    for item in list(system.stores.raw.copies()):
        system.stores.raw.objects.delete(item.key)
    system.stores.documents.put(f"documents/acme/{mailbox.id}/{'0' * 32}", b"the last trace")
    assert problems(system, "--repair", code=1) == ["missing_copy", "missing_copy", "orphan_object"]
    assert len(object_keys(system)) == 2


def test_a_repair_against_the_wrong_database_deletes_no_document(embedded, tmp_path):
    embedded.receive(invoice("invoice", pdf()), embedded.mailbox())
    embedded.configure(database_url=f"sqlite:///{tmp_path / 'other.sqlite'}")
    assert "Its mailbox is not in this database" in embedded.cli("reconcile", "--repair", code=1).text
    assert len(object_keys(embedded)) == 1


def test_an_object_is_restored_whatever_the_rules_are_now(embedded):
    mailbox = embedded.mailbox(body_as_document=True)
    embedded.receive(invoice("receipt in the body"), mailbox)
    embedded.receive(invoice("invoice", pdf()), mailbox)
    embedded.change(mailbox, body_as_document=False, types=["png"])
    for key in object_keys(embedded):
        embedded.stores.documents.delete(key)
    assert problems(embedded, "--repair", code=0) == ["missing_object"] * 2
    assert problems(embedded, "--verify", code=0) == []


def test_a_lost_conversion_is_queued_again(embedded):
    embedded.receive(invoice("scan", pdf()), embedded.mailbox())
    drop_tasks(embedded, "publish")
    embedded.configure(convert=True, sweep_seconds=0.001)
    assert problems(embedded, "--repair", code=0) == ["lost_conversion"]
    assert problems(embedded, code=0) == []


def test_a_cut_copy_keeps_its_document_through_a_rebuild(each_database, request, tmp_path):
    system = each_database
    mailbox = system.mailbox()
    damaged, _ = (system.receive(invoice(subject, pdf()), mailbox).mail for subject in ("cut", "sound"))
    cut(system, damaged.raw_key, -1)
    assert problems(system, "--verify", code=1) == ["damaged_copy"]
    cut(system, damaged.raw_key, -300)
    assert problems(system, code=1) == ["damaged_copy"]

    with_empty_database(system, request, tmp_path)
    system.stores.documents.put(f"documents/acme/{mailbox.id}/{'0' * 32}", b"stray")
    assert problems(system, "--repair", code=1) == ["damaged_copy", *["orphan_object"] * 2, "unrecorded_copy"]
    assert (len(system.mail()), len(object_keys(system))) == (1, 3)


def test_a_damaged_note_is_a_finding_and_nothing_is_deleted(embedded):
    system, raw = embedded, embedded.stores.raw
    mailbox = system.change(system.mailbox(), installed_at=ago(days=1))
    unreadable, erased = (system.receive(invoice("mail", pdf()), mailbox).mail for _ in range(2))
    lost = store_only(system, invoice("lost"), mailbox)
    notes = [Note(mail_id, Action.ERASED, "clerk") for mail_id in (unreadable.id, lost.mail_id, erased.id)]
    for note in notes:
        raw.add_note(note)
    for note in notes[:2]:
        cut(system, note.key, 20)
    system.stores.documents.put(f"documents/acme/{mailbox.id}/{'0' * 32}", b"stray")
    found = system.cli("reconcile", "--repair", "--json", code=1).json
    assert {line["subject"] for line in found if line["problem"] == "damaged_note"} == {note.key for note in notes[:2]}
    assert {line["problem"] for line in found} >= {"unfinished_erasure", "orphan_object"}
    assert (len(list(raw.copies())), len(object_keys(system))) == (3, 3)


def test_mail_held_before_its_mailbox_was_imported_is_replayed(each_database, tmp_path):
    system = each_database
    system.receive(invoice("early", pdf()), system.mailbox())
    keys = object_keys(system)
    (tmp_path / "export").write_bytes(system.cli("mailbox", "export").stdout)
    system.configure(database_url=f"sqlite:///{tmp_path / 'other.sqlite'}")
    system.cli("replay", "--all")
    system.cli("mailbox", "import", tmp_path / "export")
    assert problems(system, code=1) == ["mailbox_now_known", "orphan_object"]
    assert problems(system, "--repair", code=0) == ["mailbox_now_known"]
    assert [document.key for document in system.documents()] == keys == object_keys(system)


def test_objects_of_an_earlier_database_go_only_with_their_mail(each_database, request, tmp_path):
    system = each_database
    mailbox = system.mailbox()
    held, lost = (system.receive(invoice("mail", pdf()), mailbox) for _ in range(2))
    system.stores.raw.objects.delete(lost.mail.raw_key)
    system.change(mailbox, domain_whitelist=["other.example"])
    with_empty_database(system, request, tmp_path)
    system.cli("replay", "--all")
    for file in (tmp_path / "data").rglob(held.parts[0].document_id):
        os.utime(file, (ago(hours=-1).timestamp(),) * 2)  # a restored file looks new
    assert problems(system, "--repair", code=1) == ["orphan_object"] * 2
    assert len(object_keys(system)) == 2
    system.cli("mail", "erase", held.mail.id, "-y")
    assert [key[-32:] for key in object_keys(system)] == [lost.parts[0].document_id]


def test_a_stale_job_does_not_pass_for_a_lost_one(on_services):
    system = on_services
    mailbox = system.mailbox(output="work-items")
    system.cli("replay", system.accept(invoice("its job stays", pdf()), mailbox))
    store_only(system, invoice("lost", pdf()), mailbox)
    assert system.cli("reconcile").text.endswith(". 1 not proved yet; run again when the queue is empty.\n")
    assert problems(system, "--repair", code=0) == ["unproved_copy"]
    assert "Everything agrees." in system.cli("reconcile").text
    system.drain()
    assert len(system.cli("work-items", "list", "--json").json) == 2


def test_the_other_checks_finish_while_rabbitmq_is_down(embedded):
    mailbox = embedded.mailbox()
    embedded.receive(invoice("invoice", pdf()), mailbox)
    embedded.stores.documents.delete(embedded.documents()[0].key)
    store_only(embedded, invoice("queued"), mailbox)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        embedded.configure(amqp_url=f"amqp://127.0.0.1:{closed.getsockname()[1]}", convert=True, sweep_seconds=0.001)
        said = embedded.cli("reconcile", code=1).text
        for expected in "missing_object", "1 not proved yet", "were not checked, as RabbitMQ is unavailable":
            assert expected in said
        embedded.cli("reconcile", "--repair", code=1)
    assert (len(embedded.mail()), len(object_keys(embedded))) == (2, 1)


def test_empty_stores_do_not_pass_for_agreeing(embedded, tmp_path):
    assert f"The stores are empty: no mail in {tmp_path / 'data'}," in embedded.cli("reconcile", code=1).stderr
    embedded.mailbox()
    embedded.cli("reconcile")

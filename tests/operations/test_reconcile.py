import pytest
from sqlalchemy import delete, update

from mailchute.notes import Action, Note
from mailchute.queries.documents import content_of
from mailchute.tables.mail import documents, parts
from mailchute.tables.tasks import tasks
from mailchute_worker.operations import check_mail
from tests.end_to_end.supplier import invoice, pdf, sha256
from tests.operations.helpers import ago, all_tasks, drop_tasks, execute, object_keys, records, store_only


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
    mailbox = system.mailbox()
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

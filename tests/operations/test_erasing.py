import json
import os
import pty
import subprocess
import sys

import pytest
from sqlalchemy import update

from mailchute.clock import parse_moment
from mailchute.errors import NotFound, Unavailable
from mailchute.queries.documents import content_of
from mailchute.queries.mail import get_mail
from mailchute.stores.files import FileObjects
from mailchute.stores.jobs import Queue
from mailchute.tables.handoff import conversions, runs
from mailchute_worker.handoff.by_hand import start_run
from mailchute_worker.operations.erasing import LOOK_AGAIN
from mailchute_worker.processing import Cause, Occasion
from stack.whole import clean_environment
from tests.end_to_end.supplier import invoice, pdf
from tests.operations.helpers import (
    ago,
    all_tasks,
    cut,
    execute,
    make_due,
    object_keys,
    records,
    store_only,
    stored_ids,
    with_empty_database,
)


def look_again(system):
    make_due(system, LOOK_AGAIN)
    system.drain()


def erase_while_a_worker_stores(system, monkeypatch, mail_id):
    """Between its writing of a document's object and its commit."""
    put = system.stores.documents.put

    def put_then_erase(key, content, sha256):
        monkeypatch.undo()
        is_new = put(key, content, sha256=sha256)
        system.cli("mail", "erase", mail_id, "-y")
        return is_new

    monkeypatch.setattr(system.stores.documents, "put", put_then_erase)


def test_erasing_removes_every_copy_and_the_same_mail_may_come_again(each_way):
    system, content = each_way, invoice("zeppelin", pdf())
    mailbox = system.mailbox()
    mail_id = system.accept(content, mailbox)
    system.drain()
    system.decide.void(system.documents()[0].id)
    store_only(system, content, mailbox, received_at=ago(days=3))

    [line] = system.cli("mail", "erase", mail_id[:8], "--yes", "--json").json
    assert (line["id"], line["documents_removed"]) == (mail_id, 1)
    assert (system.mail(), system.mail(text="zeppelin"), stored_ids(system), object_keys(system)) == ([], [], [], [])
    assert [note.action for note in system.stores.raw.notes(mail_id)] == ["erased"]
    assert {task.kind for task in all_tasks(system)} == {"sweep", LOOK_AGAIN}
    system.cli("reconcile")

    system.accept(content, mailbox)
    look_again(system)
    assert [document.mail_id for document in system.documents()] == [mail_id]
    system.cli("reconcile")


def test_no_file_of_the_embedded_stores_keeps_a_trace(embedded, tmp_path):
    mailbox = embedded.mailbox(output="work-items")
    embedded.receive(invoice("another", pdf()), mailbox)
    mail = embedded.receive(invoice("zeppelin", pdf()), mailbox).mail
    embedded.drain()

    def traces():
        # In a process of its own, since closing SQLite's file here would drop this process's locks on it.
        return subprocess.run(["grep", "-rl", "eppelin", tmp_path], capture_output=True).stdout

    assert traces()
    embedded.cli("mail", "erase", mail.id, "-y")
    assert not traces()


def test_a_restored_copy_does_not_come_back(each_database):
    system = each_database
    mail = system.receive(invoice("gone", pdf()), system.mailbox()).mail
    backup = system.stores.raw.get(mail.raw_key)
    system.cli("mail", "erase", mail.id, "-y")
    system.stores.raw.put(backup)

    assert "Erased: 1." in system.cli("replay", "--all").stderr
    assert "unfinished_erasure" in system.cli("reconcile", "--repair").text
    assert (system.mail(), stored_ids(system)) == ([], [])


def test_a_linked_document_passes_to_the_oldest_mail_with_its_void(each_database, request, tmp_path):
    system, file = each_database, pdf()
    mailbox = system.mailbox()
    first, second, third = (system.receive(invoice(subject, file), mailbox).mail for subject in ("zeppelin", "2", "3"))
    system.drain()
    [document] = system.documents()
    system.decide.void(document.id, "wrong")
    result = {"fingerprint": "", "engine": "text", "words": "gearbox", "converted_at": ago(seconds=0)}
    execute(system, conversions.insert().values(document_id=document.id, **result))

    assert "other mail links to them: 1" in system.cli("mail", "erase", first.id, "-y").stderr
    assert [system.story(mail.id).parts[0].verdict for mail in (second, third)] == ["document", "duplicate"]
    assert content_of(system.stores.documents, document) == file
    assert [job.payload["data"]["mail_id"] for job in system.tasks(Queue.CONVERSION)] == [second.id]
    assert [mail.id for mail in system.mail(text="gearbox")] == [second.id]
    assert "zeppelin" not in json.dumps([task.payload for task in all_tasks(system)])
    system.cli("reconcile")

    before = records(system)
    with_empty_database(system, request, tmp_path)
    system.cli("replay", "--all")
    assert (records(system), system.documents()) == (before, [])
    system.cli("mail", "erase", second.id, third.id, "-y")
    assert object_keys(system) == []


@pytest.mark.parametrize("failing", ["raw/", "documents/", "notes/"])
@pytest.mark.parametrize("by_repair", [False, True])
def test_an_interrupted_erasure_is_finished(embedded, monkeypatch, failing, by_repair):
    mail = embedded.receive(invoice("gone", pdf()), embedded.mailbox()).mail
    embedded.decide.void(embedded.documents()[0].id)
    delete = FileObjects.delete

    def delete_or_fail(self, key):
        if key.startswith(failing):
            raise Unavailable("The disk", "it is gone")
        delete(self, key)

    with monkeypatch.context() as patch:
        patch.setattr(FileObjects, "delete", delete_or_fail)
        embedded.cli("mail", "erase", mail.id, "-y", code=1)
    embedded.cli("reconcile", code=1)
    embedded.cli(*(("reconcile", "--repair") if by_repair else ("mail", "erase", mail.id, "-y")))

    assert (embedded.mail(), stored_ids(embedded), object_keys(embedded)) == ([], [], [])
    assert {note.action for note in embedded.stores.raw.notes(mail.id)} == {"erased"}


def test_a_worker_that_relied_on_the_erased_object_ends_with_its_document(each_database, monkeypatch):
    system, file = each_database, pdf()
    mailbox = system.mailbox()
    erase_while_a_worker_stores(system, monkeypatch, system.receive(invoice("first", file), mailbox).mail.id)
    system.receive(invoice("second", file), mailbox)
    look_again(system)
    assert [content_of(system.stores.documents, document) for document in system.documents()] == [file]


def test_a_worker_that_had_read_the_copy_does_not_keep_it(each_database, monkeypatch):
    system = each_database
    copy = store_only(system, invoice("gone", pdf()), system.mailbox())
    erase_while_a_worker_stores(system, monkeypatch, copy.mail_id)
    system.processor.process(copy, Occasion(Cause.ARRIVAL))
    look_again(system)
    assert (system.mail(), object_keys(system)) == ([], [])


def test_prune_takes_old_mail_of_one_mailbox_as_its_dry_run_said(each_database):
    system, shared, repeated = each_database, pdf(), pdf()
    hq, shop = system.mailbox(), system.mailbox("acme/shop")
    for days, file in (100, shared), (99, repeated), (98, repeated):
        content = invoice("old", file)
        system.receive(content, hq, received_at=ago(days=days))
    store_only(system, content, hq, received_at=ago(days=1))
    staying = [
        system.receive(invoice("new", shared), hq),
        system.receive(invoice("old"), shop, received_at=ago(days=99)),
    ]
    arguments, before = ("prune", "--older-than", "90d", "--mailbox", "acme/hq"), records(system)

    counts = "3 mail(s) and 1 document(s). Documents that stay, as other mail links to them: 1."
    assert f"Would be erased: {counts}" in system.cli(*arguments, "--dry-run", "--yes").stderr
    assert "Pass --yes" in system.cli(*arguments, input=b"y\n", code=1).stderr
    assert records(system) == before

    assert f"Erased: {counts}" in system.cli(*arguments, "--yes").stderr
    assert stored_ids(system) == sorted(story.mail.id for story in staying) == sorted(m.id for m in system.mail())
    assert [(document.mail_id, document.key) for document in system.documents()] == [
        (staying[0].mail.id, *object_keys(system))
    ]
    system.cli("reconcile")


def test_nothing_is_erased_by_a_slip(embedded):
    mail = embedded.receive(invoice("stays", pdf()), embedded.mailbox()).mail
    for slip in (), ("--before", "2999-01-01"), ("--before", "90"), ("--before", "0d", "--mailbox", ""):
        embedded.cli("prune", "-y", *slip, code=2)
    embedded.cli("prune", "-y", "--before", "0d", "--mailbox", "acme/typo", code=1)
    embedded.cli("mail", "erase", mail.id, "f" * 12, "-y", code=1)
    embedded.cli("mail", "erase", mail.id, code=1)
    embedded.cli("mail", "erase", mail.id, "--dry-run")
    assert (embedded.mail(), embedded.stores.raw.notes(mail.id)) == ([mail], [])


@pytest.mark.parametrize(("answer", "left"), [(b"\n", 1), (b"y\n", 0)])
def test_a_terminal_is_asked(embedded, answer, left):
    mail = embedded.receive(invoice("doomed"), embedded.mailbox()).mail
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "mailchute_console", "mail", "erase", mail.id]
    done = subprocess.run(command, stdin=terminal, capture_output=True, env=clean_environment() | embedded.variables)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, len(embedded.mail())) == (left, left)
    assert b"doomed" in done.stderr


def test_prune_takes_the_runs_that_finished_before_its_cut_off(each_database):
    system, old = each_database, ago(days=100)
    for name in "acme/hq", "acme/shop":
        system.mailbox(name, output="inbox", target_command=["/bin/true"])

    def run(name, status, finished_at):
        run_id = start_run(system.stores, name).id
        values = {"received_at": old, "status": status, "finished_at": finished_at}
        execute(system, update(runs).where(runs.c.id == run_id).values(values))
        return run_id

    def remaining():
        return {each["id"] for each in system.cli("runs", "list", "--json").json}

    going = {run("acme/hq", "succeeded", old), run("acme/hq", "failed", old)}
    staying = {run("acme/shop", "failed", old), run("acme/hq", "failed", ago(days=1)), run("acme/hq", "retrying", None)}
    arguments = "prune", "--older-than", "90d", "--mailbox", "acme/hq"
    assert "Would be removed: 2 finished run(s)." in system.cli(*arguments, "--dry-run").stderr
    assert "Pass --yes" in system.cli(*arguments, code=1).stderr
    system.cli(*arguments, "--status", "discarded", "--yes")
    assert remaining() == going | staying
    assert "Removed: 2 finished run(s)." in system.cli(*arguments, "--yes").stderr
    assert remaining() == staying


def test_prune_takes_no_m_for_minutes_and_says_its_cut_off(embedded):
    embedded.receive(invoice("stays"), embedded.mailbox(), received_at=ago(hours=1))
    assert "Write 180d, or 6min" in embedded.cli("prune", "--older-than", "6m", "-y", code=2).stderr
    embedded.cli("prune", "--older-than", "1M", "-y", code=2)
    assert ago(minutes=6) <= parse_moment("6min") <= ago(minutes=6)
    for asking in ["--dry-run"], []:
        said = embedded.cli("prune", "--before", "2024-01-15", *asking).stderr
        assert "received before 2024-01-15T00:00:00Z" in said
    assert len(embedded.mail()) == 1


def test_prune_names_a_damaged_note_and_goes_on(embedded):
    mailbox = embedded.mailbox()
    again, old = (embedded.receive(invoice(subject, pdf()), mailbox).mail for subject in ("again", "old"))
    backup = embedded.stores.raw.get(again.raw_key)
    embedded.cli("mail", "erase", again.id, "-y")
    embedded.stores.raw.put(backup)
    cut(embedded, key := embedded.stores.raw.notes(again.id)[0].key, 20)
    cut(embedded, old.raw_key, 300)
    said = embedded.cli("prune", "--older-than", "0d", "-y", code=1).stderr
    assert ("Erased: 1 mail(s)" in said, f"{key} is damaged" in said) == (True, True)
    assert stored_ids(embedded) == [again.id]


def test_show_takes_a_raw_key_and_says_why_a_mail_has_no_record(each_database):
    system = each_database
    mailbox = system.mailbox()
    mail, lost = system.receive(invoice("gone"), mailbox).mail, store_only(system, invoice("lost"), mailbox)
    assert system.cli("mail", "show", mail.raw_key, "--json").json[0]["id"] == mail.id
    assert f"`mailchute replay {lost.mail_id}`" in system.cli("mail", "show", lost.key, code=1).stderr
    system.cli("mail", "erase", mail.raw_key, "-y")
    [note] = system.stores.raw.notes(mail.id)
    assert f"erased by {note.actor} at {note.at:%FT%T}Z" in system.cli("mail", "show", mail.id[:8], code=1).stderr
    with system.stores.database.read() as connection, pytest.raises(NotFound, match=r"^There is no mail '\w+'\.$"):
        get_mail(connection, mail.id, "globex")

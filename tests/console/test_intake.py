import subprocess
import sys
from pathlib import Path

import pytest

from mailchute.addresses import sender_matches
from mailchute_console.cli import COMMANDS
from tests.end_to_end.supplier import SENDER, invoice, pdf
from tests.reading.builders import msg

PUBLIC = Path(__file__).parents[3] / "shared" / "mail" / "public"


def deliver(system, content, *more, **how):
    return system.cli("deliver", "--sender", SENDER, "--recipient", "box@mailchute.test", *more, input=content, **how)


def test_deliver_knows_a_retry(each_way):
    mail = invoice("Invoice", pdf())
    first, again, retry = (
        deliver(each_way, each, "--json").json[0] for each in (mail, mail, b"Received: x\r\n" + mail)
    )
    assert (first["duplicate"], again, retry) == (False, first | {"duplicate": True}, first | {"duplicate": True})
    each_way.drain()
    assert each_way.cli("mail", "raw", first["id"][:6]).stdout.endswith(mail)


@pytest.mark.parametrize(
    ("content", "variables", "cause"),
    [
        (b"\r\n", {}, "is empty"),
        (b"Dear all,\nthis is a letter.\n", {}, "is not a mail"),
        (invoice("Invoice"), {"MAILCHUTE_MAX_PARTS": "0"}, "MAILCHUTE_MAX_PARTS"),
        (invoice("Invoice"), {"MAILCHUTE_AMQP_URL": "amqp://user:secret@127.0.0.1:1"}, "RabbitMQ is unavailable"),
        (invoice("Invoice"), {"MAILCHUTE_DATA_DIR": "/dev/null/data"}, "Cannot use the folder"),
    ],
    ids=["empty", "text", "setting", "service", "folder"],
)
def test_deliver_defers_with_one_line(embedded, content, variables, cause):
    embedded.variables |= variables
    [line] = deliver(embedded, content, code=75).stderr.splitlines()
    assert line.startswith("4.3.0 ") and cause in line and "secret" not in line


def test_deliver_takes_an_envelope_as_people_type_it(embedded):
    for mistake in ("--recipient", "acme/hq"), ("--recipient", ""), ("--client-address", "mx.vendor.example"):
        assert "is not an" in deliver(embedded, invoice("Invoice"), *mistake, code=75).stderr
    deliver(embedded, invoice("Invoice"), "--recipient", f"<{embedded.mailbox().address}>", "--sender", "<>")
    embedded.drain()
    assert [(mail.mailbox, mail.sender) for mail in embedded.mail()] == [("acme/hq", "")]


def test_a_mail_that_waits_for_a_worker_is_not_called_missing(embedded):
    [accepted] = deliver(embedded, invoice("Invoice"), "--json").json
    assert "stored, but not judged yet" in embedded.cli("mail", "show", accepted["id"][:8], code=1).stderr


def test_import_reads_files_mboxes_maildirs_and_folders(embedded, tmp_path):
    saved, quoting = tmp_path / "saved", b"From: a@a.example\nSubject: %b\n\nHi\n\nFrom here on\n>From 10:30\n"
    files = {
        "one.eml": b"Return-Path: <bounce@vendor.example>\r\n" + invoice("eml", pdf()),
        "deep/Archive": b"".join(
            b"From - Mon Jan 15 10:30:00 2024\n" + quoting % name + b"\n" for name in (b"m1", b"m2")
        ),
        "Maildir/cur/1:2,S": invoice("cur"),
        "Maildir/.Paid/new/2": invoice("subfolder"),
        "Maildir/.Paid/cur/3": invoice("subfolder too"),
        "Maildir/tmp/4": invoice("unfinished"),
        "Maildir/dovecot-uidlist": b"3 V1",
        "readme.txt": b"Saved mail.",
        ".DS_Store": b"\0",
    }
    for name, content in files.items():
        (saved / name).parent.mkdir(parents=True, exist_ok=True)
        (saved / name).write_bytes(content)
    mailbox = embedded.mailbox()
    first, again = (embedded.cli("import", saved, "--to", to, "--json") for to in (mailbox.address, mailbox.name))

    mail = {row["subject"]: row for row in first.json}
    assert sorted(mail) == ["cur", "eml", "m1", "m2", "subfolder", "subfolder too"]
    assert (mail["eml"]["sender"], mail["cur"]["sender"]) == ("bounce@vendor.example", SENDER)
    assert embedded.cli("mail", "raw", mail["m1"]["id"]).stdout == (quoting % b"m1").replace(b">From", b"From")
    assert "counts as verified" in first.stderr and "readme.txt" in first.stderr
    assert (again.json, len(embedded.mail()), len(embedded.documents())) == (first.json, 6, 1)


def test_import_names_a_bad_file_and_goes_on(embedded, tmp_path):
    (tmp_path / "invoice.pdf").write_bytes(pdf())
    (tmp_path / "mail.eml").write_bytes(invoice("Invoice", pdf()))
    files, address = (tmp_path / "invoice.pdf", tmp_path / "mail.eml"), embedded.mailbox().address
    assert "No mailbox has the address" in embedded.cli("import", *files, "--to", "x" + address, code=1).stderr
    assert "invoice.pdf: The input is not a mail" in embedded.cli("import", *files, "--to", address, code=1).stderr
    assert len(embedded.mail()) == 1


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public test mails are not beside this checkout")
def test_every_public_mail_imports(each_database):
    files = sorted(PUBLIC.glob("*.eml"))
    rows = each_database.cli("import", *files, "--to", each_database.mailbox().address, "--json").json
    assert [row["status"] for row in rows] == ["processed"] * len(files)


def test_what_a_sender_wrote_stays_text_on_the_terminal(embedded):
    subject = "=?utf-8?q?=1B]0;title=07_[bold]x[/nothing]_:smile:?="
    story = embedded.receive(f"From: a@a.example\nSubject: {subject}\n\n\x1b[2Jbody".encode(), embedded.mailbox())
    for command in ("list",), ("show", story.mail.id):
        shown = embedded.cli("mail", *command).text
        assert "[bold]x[/nothing] :smile:" in shown and "\x1b" not in shown


def test_inspect_stores_nothing(embedded):
    [shown] = embedded.cli("inspect", "-", "--json", input=invoice("Invoice", pdf())).json
    assert (shown["subject"], shown["from"], shown["parts"][0]["verdict"]) == ("Invoice", SENDER, "document")
    assert not embedded.settings.data_dir.exists()


@pytest.mark.parametrize("command", [name for section in COMMANDS.values() for name in section])
def test_every_command_has_help(embedded, command):
    assert embedded.cli(command, "--help").text.startswith(f"Usage: mailchute {command} ")


def test_the_help_imports_nothing_heavy():
    script = "import sys, mailchute_console.cli; print({'pydantic', 'sqlalchemy', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("wanted", "found"),
    [("Vendor.example", 2), ("@mail.vendor.example", 1), ("a+b@vendor.example", 1), ("vend", 3), ("dor.example", 0)],
)
def test_list_and_replay_agree_on_a_sender(each_database, wanted, found):
    mailbox = each_database.mailbox()
    for sender in "a+b@vendor.example", "c@mail.vendor.example", "d@notvendor.example", "e@vendor.example.org":
        each_database.receive(invoice("Invoice", From=sender), mailbox, sender)
    assert len(each_database.mail(sender=wanted)) == found
    assert sum(sender_matches(wanted, mail.sender) for mail in each_database.mail()) == found


def test_a_mail_that_outlook_saved_is_imported(embedded, tmp_path):
    (tmp_path / "saved.msg").write_bytes(msg({"invoice.pdf": pdf()}))
    assert embedded.cli("inspect", tmp_path / "saved.msg", "--json").json[0]["parts"][-1]["verdict"] == "document"
    embedded.cli("import", tmp_path / "saved.msg", "--to", embedded.mailbox().name)
    assert [document.name for document in embedded.documents()] == ["invoice.pdf"]

import io
import zipfile

import pytest

from mailchute.errors import NotFound
from mailchute.queries.inbox import inbox_rows
from tests.handoff.targets import ROWS, TABLE, attachments_of, letter


def test_the_command_converts_what_is_missing_once(system, converted):
    mailbox = system.mailbox(output="inbox")
    headers = {"Cc": "Clerk <clerk@acme.example>", "Bcc": "hidden@acme.example", "Message_ID": "<a@b>"}
    story = system.receive(letter("Zones", ("zones.csv", TABLE), **headers), mailbox)
    [pending] = system.cli("inbox", "acme/hq", "--json", "--no-wait").json
    assert "not converted yet" in pending["attachments"][0]["parseError"]

    [document] = system.documents()
    file = {"name": "zones.csv", "extension": "csv", "size": len(TABLE), "contentType": document.content_type}
    file |= {"storedName": document.key, "documentId": document.id, "parseEngine": "tabular", "rows": ROWS}
    assert system.cli("inbox", "acme/hq", "--json").json == [
        {
            "id": story.mail.id,
            "from": "Vendor <billing@vendor.example>",
            "subject": "Zones",
            "sent": "2024-01-15T10:30:00Z",
            "body": "Hello.",
            "to": ["ap@acme.example"],
            "cc": ["Clerk <clerk@acme.example>"],
            "messageId": "a@b",
            "attachments": [file],
        }
    ]
    system.drain()
    assert converted == [TABLE]
    assert "zones.csv" in system.cli("inbox", "acme/hq").text


def test_rows_are_the_newest_and_may_go_without_attachments(system):
    mailbox = system.mailbox(output="inbox", max_emails=2, include_attachments=False)
    for subject in "123":
        story = system.receive(letter(subject, ("a.csv", TABLE), Date=None, Message_ID=None, To=None), mailbox)
    rows = system.cli("inbox", "acme/hq", "--json").json
    assert [(row["subject"], row["attachments"]) for row in rows] == [("3", []), ("2", [])]
    assert (rows[0]["sent"], rows[0]["messageId"], rows[0]["to"]) == (story.as_json()["received_at"], "", [])
    with pytest.raises(NotFound):
        inbox_rows(system.stores, "acme/hq", "rival")


def test_zips_stay_whole_repeats_stay_refusals_show_and_voided_files_go(system):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inner.csv", TABLE)
    mailbox = system.mailbox(output="inbox")
    files = ("a.zip", packed.getvalue()), ("b.csv", TABLE), ("b.csv", TABLE), ("empty.pdf", b""), ("void.txt", b"no")
    system.decide.void(system.receive(letter("mixed", *files), mailbox).parts[-1].document_id, "")
    found = attachments_of(system, mailbox)
    assert [file["name"] for file in found] == ["a.zip", "b.csv", "b.csv", "empty.pdf"]
    assert (found[3]["storedName"], found[3]["parseEngine"]) == ("", "none")
    assert "empty" in found[3]["parseError"]

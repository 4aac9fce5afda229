"""Every real document is found, once, and stays."""

import threading
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage

import pytest

from mailchute.envelope import Envelope
from mailchute.errors import BadInput, NotFound
from mailchute.queries.documents import content_of, document_feed
from mailchute.queries.listing import Filter
from mailchute_handler.accept import accept
from mailchute_worker.operations.decisions import Decisions
from mailchute_worker.processing import Cause, Occasion, Processor
from tests.end_to_end.supplier import SENDER, invoice, pdf

NOTES = b"Payment terms: thirty days.\n"


def mail_with(*files):
    message = EmailMessage()
    message["From"], message["Subject"] = SENDER, "Invoices"
    message.set_content("See the files.")
    for number, file in enumerate(files):
        message.add_attachment(file, "application", "octet-stream", filename=f"file{number}")
    return message.as_bytes()


def verdicts(story):
    return [(part.verdict, part.reason) for part in story.parts]


def replay(system, story, **how):
    return system.processor.process(system.stores.raw.get(story.mail.raw_key), Occasion(Cause.REPLAY, **how))


def test_the_same_file_again_is_a_duplicate_within_its_mailbox_and_tag(each_database):
    file, mailbox, other = pdf(), each_database.mailbox(), each_database.mailbox("other/hq")
    first = each_database.receive(mail_with(file, file), mailbox)
    reminder = each_database.receive(invoice("Reminder", file), mailbox)
    assert verdicts(first) == [("document", None), ("duplicate", "same_file")]
    assert (verdicts(reminder), reminder.mail.reason, reminder.mail.document_count) == (verdicts(first)[1:], None, 0)
    assert len({part.document_id for part in first.parts + reminder.parts}) == 1
    for elsewhere in mailbox.address_for("ar-invoices"), other:
        assert verdicts(each_database.receive(invoice("Reminder", file), elsewhere)) == [("document", None)]
    assert each_database.events() == ["document.created"] * 3


@pytest.mark.parametrize("same_mail", [True, False])
def test_racing_workers_make_each_document_once(each_database, same_mail):
    files, mailbox, start = [pdf(), pdf(), pdf()], each_database.mailbox(), threading.Barrier(6)
    mail = mail_with(*files)
    for number in range(6):
        content = b"Received: %d\n" % number + mail if same_mail else mail_with(*files[:: (-1) ** number])
        each_database.accept(content, mailbox)

    def work(listed):
        copy, processor = each_database.stores.raw.get(listed.key), Processor(each_database.stores)
        start.wait(10)
        return len(processor.process(copy, Occasion(Cause.ARRIVAL)).new_documents)

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(work, each_database.stores.raw.copies())) == 3
    stories = [each_database.story(mail.id) for mail in each_database.mail()]
    assert [len(story.copies) for story in stories] == ([6] if same_mail else [1] * 6)
    assert sum(story.mail.document_count for story in stories) == len(each_database.documents()) == 3
    assert each_database.events() == ["document.created"] * 3


def test_an_inbox_keeps_repeats_and_takes_every_type(embedded):
    file, mailbox = pdf(), embedded.mailbox(output="inbox")
    assert verdicts(embedded.receive(mail_with(file, file, NOTES), mailbox)) == [("document", None)] * 3
    assert embedded.receive(invoice("No file"), mailbox).mail.reason is None


def test_a_replay_adds_what_todays_rules_allow_and_removes_nothing(each_database):
    mailbox = each_database.mailbox(max_file_bytes=5000)
    story = each_database.receive(mail_with(pdf(), pdf(9000)), mailbox)
    assert verdicts(story) == [("document", None), ("rejected", "too_large")]
    assert not replay(each_database, story).changed

    each_database.change(mailbox, max_file_bytes=10_000)
    assert len(replay(each_database, story, dry_run=True).new_documents) == 1
    assert each_database.story(story.mail.id).parts == story.parts
    assert len(replay(each_database, story).new_documents) == 1

    for rules in {"types": "png"}, {"domain_whitelist": "else.example"}, {"tags": "other"}, {"output": "inbox"}:
        each_database.change(mailbox, **rules)
        assert not replay(each_database, story).changed
        assert verdicts(each_database.story(story.mail.id)) == [("document", None)] * 2
    assert each_database.events() == ["document.created", "document.created", "part.rejected"]


def test_a_mail_past_a_limit_fails_and_a_replay_under_a_higher_one_works(embedded):
    embedded.configure(max_parts=2)
    story = embedded.receive(mail_with(pdf(), pdf(), pdf()), embedded.mailbox())
    assert (story.mail.status, story.mail.reason, embedded.events()) == ("failed", "limit_exceeded", ["mail.failed"])
    embedded.configure(max_parts=3)
    assert replay(embedded, story).mail.document_count == 3
    assert embedded.story(story.mail.id).history[0].data == {"from": "failed", "to": "processed", "documents": 3}


def test_a_person_makes_any_part_a_document_and_a_rebuild_keeps_it(embedded, tmp_path):
    file, mailbox = pdf(), embedded.mailbox()
    story = embedded.receive(mail_with(file, file, NOTES), mailbox)
    promoted = [embedded.cli("mail", "promote", story.mail.id[:8], position, "--json").json[0] for position in (2, 3)]
    assert embedded.cli("documents", "get", promoted[1]["id"]).stdout == NOTES
    embedded.cli("documents", "void", story.parts[0].document_id, "--reason", "wrong company")
    before, exported = embedded.story(story.mail.id), embedded.cli("mailbox", "export").stdout
    assert verdicts(before) == [("document", None), ("document", "promoted"), ("document", "promoted")]
    assert embedded.events().count("document.voided") == 1

    embedded.configure(database_url=f"sqlite:///{tmp_path}/empty.sqlite")
    embedded.cli("mailbox", "import", "-", input=exported)
    replay(embedded, story)
    after = embedded.story(story.mail.id)
    assert (after.parts, after.history[:-1]) == (before.parts, before.history)
    assert {document.id for document in embedded.documents()} == {document["id"] for document in promoted}
    assert set(embedded.events()) == {"document.created"}


def test_a_promotion_changes_no_other_part(embedded):
    mailbox = embedded.mailbox(types="png")
    story = embedded.receive(mail_with(pdf(), pdf()), mailbox)
    embedded.change(mailbox, types="pdf")
    document = embedded.decide.promote(story.mail.id, 2)
    after = embedded.story(story.mail.id)
    assert (story.mail.reason, after.mail.reason, after.parts[0].verdict) == ("no_documents", None, "rejected")
    assert content_of(embedded.stores.documents, document).startswith(b"%PDF")
    for position in 0, 2, 3:
        with pytest.raises(BadInput):
            embedded.decide.promote(story.mail.id, position)


def test_a_person_decides_only_within_their_organization(embedded):
    story = embedded.receive(mail_with(pdf(), NOTES), embedded.mailbox())
    outsider = Decisions(embedded.processor, "outsider", "other")
    for decide in (
        lambda: outsider.promote(story.mail.id, 2),
        lambda: outsider.void(story.parts[0].document_id),
        lambda: outsider.release(story.mail.id),
    ):
        with pytest.raises(NotFound):
            decide()


def test_a_held_mail_lists_its_parts_and_stores_no_document(each_database):
    story = each_database.receive(mail_with(pdf()), each_database.mailbox().address_for("payroll"))
    assert (story.mail.reason, verdicts(story)) == ("tag_not_enabled", [("skipped", "mail_not_processed")])
    assert list(each_database.stores.documents.list("documents/")) == []
    each_database.decide.release(story.mail.id, "AR-invoices")
    assert [document.tag for document in each_database.documents()] == ["ar-invoices"]


def test_postmaster_waits_for_a_mailbox_and_then_stays_in_it(embedded):
    story = embedded.receive(mail_with(pdf()), "Postmaster@mailchute.test")
    assert (story.mail.status, story.mail.reason, story.mail.mailbox) == ("held", "unknown_mailbox", None)
    for name in "ops/postmaster", "other/postmaster":
        embedded.mailbox(name)
        embedded.configure(postmaster_mailbox=name)
        assert replay(embedded, story).mail.mailbox == "ops/postmaster"


def test_no_header_fails_a_write(each_database):
    headers = [
        b"From: \xff\x00 <\xfe@a.example>",
        b"Subject: =?utf-8?q?a=00b?= =?utf-7?q?+2AA-?= " + b"x" * 100_000,
        b"Message-ID: <" + b"\xc3\xbc" * 9000 + b">",
        b"Date: Mon, 1 Jan 0001 00:00:00 +2300",
        b"To: " + b"a@b.example, " * 5000,
    ]
    body = " ".join(f"wört{chr(0x4E00 + number % 9000)}{number}'\\:&\0" for number in range(60_000)).encode()
    story = each_database.receive(b"\n".join(headers) + b"\n\n" + body, each_database.mailbox(), "\udcff\0@a.example")
    assert (story.mail.status, story.mail.subject[:2]) == ("processed", "ab")


def test_the_feed_gives_each_document_once(each_database):
    mailbox, database = each_database.mailbox(), each_database.stores.database
    each_database.receive(mail_with(pdf(), pdf()), mailbox)
    first = document_feed(database, Filter(), 10)
    late = each_database.receive(mail_with(pdf()), mailbox, received_at=first[0].received_at.replace(year=2020))
    assert [each.mail_id for each in document_feed(database, Filter(), 10, first[-1].feed_number)] == [late.mail.id]


def test_a_batch_gives_what_its_copies_would_one_after_the_other(each_database):
    file, mailbox = pdf(), each_database.mailbox()
    earlier = each_database.receive(invoice("Earlier", old := pdf()), mailbox)
    first = mail_with(file, old)
    copies = []
    for content in first, invoice("Reminder", file), b"Received: again\n" + first, invoice("Empty"):
        accept(each_database.stores, content, Envelope(SENDER, mailbox.address, vouched=True), copies.append)
    outcomes = each_database.processor.process_all(copies, Occasion(Cause.ARRIVAL))

    assert [len(outcome.new_documents) for outcome in outcomes] == [1, 0, 0, 0]
    stories = [each_database.story(copy.mail_id) for copy in copies]
    assert [story.mail for story in stories] == [outcome.mail for outcome in outcomes]
    assert [[part.verdict for part in story.parts] for story in stories[:2]] == [
        ["document", "duplicate"],
        ["duplicate"],
    ]
    assert stories[0].parts[1].document_id == earlier.parts[0].document_id
    assert each_database.events() == ["document.created", "document.created", "mail.empty"]


def test_an_empty_mail_can_be_discarded_but_not_one_that_gave_a_document(embedded):
    mailbox = embedded.mailbox()
    empty, full = (embedded.receive(mail_with(file), mailbox) for file in (NOTES, pdf()))
    assert embedded.decide.discard(empty.mail.id).status == replay(embedded, empty).mail.status == "discarded"
    assert embedded.mail(needs_attention=True) == []
    assert embedded.decide.release(empty.mail.id).reason == "no_documents"
    with pytest.raises(BadInput, match="Only held, failed or empty"):
        embedded.decide.discard(full.mail.id)


def rebuild(system, tmp_path):
    exported = system.cli("mailbox", "export").stdout
    system.configure(database_url=f"sqlite:///{tmp_path}/empty.sqlite")
    system.cli("mailbox", "import", "-", input=exported)
    for listed in system.stores.raw.copies():
        system.processor.process(system.stores.raw.get(listed.key), Occasion(Cause.REPLAY))


def test_a_rebuild_files_untagged_mail_under_the_tag_of_its_day(embedded, tmp_path):
    mailbox = embedded.mailbox()
    for tags in "first", "second,first", "third":
        embedded.change(mailbox, tags=tags)
        embedded.receive(invoice(tags, pdf()), mailbox)
    before = {document.id: document.tag for document in embedded.documents()}
    rebuild(embedded, tmp_path)
    assert {document.id: document.tag for document in embedded.documents()} == before
    assert sorted(before.values()) == ["first", "second", "third"]


def test_mail_whose_job_outlives_a_rebuild_is_handed_on_once(embedded, tmp_path):
    mail_id = embedded.accept(invoice("During the outage", pdf()), embedded.mailbox(output="work-items"))
    rebuild(embedded, tmp_path)
    copy = embedded.stores.raw.get(embedded.story(mail_id).mail.raw_key)
    assert embedded.tasks("hand_on") == []
    embedded.processor.process(copy, Occasion(Cause.ARRIVAL))
    assert len(embedded.tasks("hand_on")) == 1
    embedded.drain()
    embedded.processor.process(copy, Occasion(Cause.ARRIVAL))
    assert embedded.tasks("hand_on") == []

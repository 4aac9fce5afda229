import pytest

from mailchute.errors import NotFound, Unavailable
from mailchute.stores.files import FileObjects
from mailchute.stores.raw import copy_key
from mailchute_worker.operations.replay import replay_mail
from tests.end_to_end.supplier import invoice, pdf
from tests.operations.helpers import ago, all_tasks, cut, object_keys, records, store_only, with_empty_database


def replayed(system, *arguments):
    return sorted(line["subject"] for line in system.cli("replay", *arguments, "--dry-run", "--json").json)


def test_todays_rules_apply_once_and_a_dry_run_only_foretells_it(each_database):
    system = each_database
    mailbox, file = system.mailbox(max_file_bytes=100), pdf()
    first, _ = (system.receive(invoice(subject, file), mailbox).mail for subject in ("first", "second"))
    system.change(mailbox, max_file_bytes=10_000)
    before = records(system), all_tasks(system)

    foretold = system.cli("replay", "--all", "--dry-run")
    assert f"{first.id[:10]}  processed (no_documents) -> processed  'first'  +invoice.pdf" in foretold.text
    assert "Would change: 2. New documents: 1." in foretold.stderr
    assert (records(system), all_tasks(system), object_keys(system)) == (*before, [])

    assert "Changed: 2. New documents: 1." in system.cli("replay", "--all").stderr
    after = records(system), system.events()
    system.change(mailbox, max_file_bytes=100, domain_whitelist=["other.example"])
    assert "Changed: 0." in system.cli("replay", "--all").stderr
    assert (records(system), system.events()) == after
    assert [document.mail_id for document in system.documents()] == [first.id]


@pytest.mark.parametrize("recorded", [False, True])
def test_filters_choose_the_same_mail_with_or_without_records(each_database, recorded):
    system = each_database
    hq, shop = system.mailbox(), system.mailbox("globex/shop")
    old = store_only(system, invoice("old", pdf()), hq, received_at=ago(days=9))
    store_only(system, invoice("tagged"), hq.address_for("ar-invoices"), received_at=ago(hours=5))
    store_only(system, invoice("shop", From="ap@initech.example"), shop, sender="bounce@relay.example")
    if recorded:
        system.cli("replay", "--all")

    assert replayed(system, old.mail_id[:6].upper()) == replayed(system, f"s3://bucket/{old.key}") == ["old"]
    assert replayed(system, "--mailbox", "acme/hq") == ["old", "tagged"]
    assert replayed(system, "--tag", "ar-invoices") == replayed(system, "--since", "6h", "--until", "4h") == ["tagged"]
    assert replayed(system, "--until", ago(days=9).date()) == ["old"]
    for only_shop in ("--org", "globex"), ("--sender", "Initech.example"), ("--sender", "bounce@relay.example"):
        assert replayed(system, *only_shop) == ["shop"]
    assert replayed(system, "--reason", "no_documents", "--org", "acme") == ["tagged"] * recorded
    assert replayed(system, old.mail_id, "--status", "held") == []


def test_a_rebuild_gives_the_same_records_and_starts_nothing_again(each_database, request, tmp_path):
    system = each_database
    hq = system.mailbox(domain_whitelist=["vendor.example"], notify=["ap@acme.example"])
    robot, file = system.mailbox("acme/robot", output="work-items"), pdf()
    noon = ago(days=2).replace(hour=12)
    # Their keys sort by id, and the files' times run the other way, as after a restore.
    for minute in range(8, 0, -1):
        store_only(system, invoice(f"equal {minute}", file), hq, received_at=noon.replace(minute=minute))
    system.cli("replay", "--all")
    assert [document.metadata["subject"] for document in system.documents()] == ["equal 1"]
    system.receive(invoice("item", pdf()), robot)
    released, discarded, _held = (
        system.receive(invoice("stranger", pdf(), From="a@other.example"), hq, "a@other.example").mail for _ in range(3)
    )
    system.decide.release(released.id)
    system.decide.discard(discarded.id)
    system.decide.promote(system.mail(text="equal 5")[0].id, 1)
    system.decide.void(system.receive(invoice("wrong", pdf()), hq).parts[0].document_id, "not ours")
    before = records(system)

    with_empty_database(system, request, tmp_path)
    system.cli("replay", "--all")

    assert records(system) == before
    assert {task.kind for task in all_tasks(system)} == {"publish", "sweep"}
    assert set(system.events()) == {"document.created"}
    system.cli("reconcile")


def test_mail_of_a_mailbox_that_came_later_is_found_by_that_mailbox(embedded, tmp_path):
    mailbox = embedded.mailbox()
    (tmp_path / "export").write_bytes(embedded.cli("mailbox", "export").stdout)
    embedded.configure(database_url=f"sqlite:///{tmp_path / 'other.sqlite'}")
    assert embedded.receive(invoice("early", pdf()), mailbox).mail.reason == "unknown_mailbox"
    embedded.cli("mailbox", "import", tmp_path / "export")
    embedded.cli("replay", "--mailbox", "acme/hq")
    assert len(embedded.documents()) == 1


def test_a_damaged_copy_is_reported_and_the_rest_go_on(embedded):
    store_only(embedded, invoice("sound", pdf()), embedded.mailbox())
    embedded.stores.raw.objects.put(key := copy_key(ago(days=1).date(), "0" * 32, "0" * 16), b"garbage")
    assert f"{key} is damaged" in embedded.cli("replay", "--all", code=1).stderr
    assert len(embedded.documents()) == 1


def test_an_outage_stops_it_but_a_mail_that_fails_does_not(embedded, monkeypatch):
    mailbox, put = embedded.mailbox(), FileObjects.put
    files = [pdf() for _ in range(3)]
    for days, file in zip((2, 1, 1), files, strict=True):
        store_only(embedded, invoice("invoice", file), mailbox, received_at=ago(days=days))

    def failing_with(error):
        def put_or_fail(self, key, content, sha256):
            if content == files[1]:
                raise error
            return put(self, key, content, sha256=sha256)

        monkeypatch.setattr(FileObjects, "put", put_or_fail)
        return embedded.cli("replay", "--all", code=1).stderr

    assert f"--since {ago(days=2).date()}" in failing_with(Unavailable("The disk", "it is gone"))
    assert "New documents: 1. Failed: 1." in failing_with(ValueError("what a sender wrote"))
    monkeypatch.undo()
    assert "New documents: 1." in embedded.cli("replay", "--all").stderr
    assert len(embedded.documents()) == 3


def test_a_dry_run_promises_a_file_once_across_days(embedded):
    mailbox, file = embedded.mailbox(), pdf()
    for days in 1, 2:
        store_only(embedded, invoice("equal", file), mailbox, received_at=ago(days=days))
    assert "Would change: 2. New documents: 1." in embedded.cli("replay", "--all", "--dry-run").stderr


def test_wrong_choices_are_refused_before_anything_is_replayed(embedded):
    sound = store_only(embedded, invoice("sound"), embedded.mailbox())
    for digit in "01":
        embedded.stores.raw.objects.put(copy_key(ago(days=1).date(), "abcde" + digit * 27, "0" * 16), b"")
    assert "Say which mail" in embedded.cli("replay", code=2).stderr
    for name, complaint in ("abcde", "More than one"), ("f" * 20, "no mail"), ("../x", "no mail"), ("raw/x", "no copy"):
        assert complaint in embedded.cli("replay", sound.mail_id, name, code=1).stderr
    assert embedded.mail() == []


def test_one_mail_is_replayed_only_for_its_own_organization(embedded):
    mailbox = embedded.mailbox(max_file_bytes=100)
    mail = embedded.receive(invoice("large", pdf()), mailbox).mail
    embedded.change(mailbox, max_file_bytes=10_000)
    with pytest.raises(NotFound):
        replay_mail(embedded.processor, mail.id, "clerk", "globex")
    assert len(replay_mail(embedded.processor, mail.id[:8], "clerk", "acme").new_documents) == 1


def test_a_damaged_note_is_named_and_the_rest_go_on(embedded):
    mailbox = embedded.mailbox()
    mail = embedded.receive(invoice("voided", pdf()), mailbox).mail
    embedded.decide.void(embedded.documents()[0].id)
    cut(embedded, key := embedded.stores.raw.notes(mail.id)[0].key, 20)
    store_only(embedded, invoice("sound", pdf()), mailbox)
    assert f"{key} is damaged" in embedded.cli("replay", "--all", code=1).stderr
    assert [document.metadata["subject"] for document in embedded.documents()] == ["sound"]


def test_a_sender_is_an_address_a_domain_or_the_start_of_a_word(embedded):
    mailbox = embedded.mailbox()
    whole, sub, longer = "ar@initech.example", "car@eu.initech.example", "ar@notinitech.example.net"
    for address in whole, sub, longer:
        store_only(embedded, invoice(address, From=address), mailbox, sender="")
    assert replayed(embedded, "--sender", "AR@initech.example") == [whole]
    for wanted in "initech.example", "@initech.example", "init":
        assert replayed(embedded, "--sender", wanted) == [whole, sub]
    assert replayed(embedded, "--sender", "ar") == [whole, longer]
    assert replayed(embedded, "--sender", "tech") == replayed(embedded, "--sender", "tech.example") == []

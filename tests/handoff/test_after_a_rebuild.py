"""A rebuild tells nobody twice, and what a later replay lets in is news."""

import pytest

from tests.handoff.targets import TABLE, items_of, letter


@pytest.fixture
def box(system, hook):
    return system.mailbox(output="work-items", domain_whitelist="vendor.example", event_url=hook.url)


def lose_the_database(system, tmp_path):
    """Gives a function that imports the mailboxes."""
    exported = system.cli("mailbox", "export").stdout
    system.configure(database_url=f"sqlite:///{tmp_path / 'empty.sqlite'}")
    system.stores.database.migrate()
    return lambda: system.cli("mailbox", "import", "-", input=exported)


def told_after_a_replay(system, hook):
    hook.calls.clear()
    system.cli("replay", "--all")
    system.drain()
    return [item.subject for item in items_of(system)], sorted(call.json["type"] for call in hook.calls)


def mail(subject, **headers):
    return letter(subject, ("a.csv", TABLE), **headers)


NEWS = ["document.converted", "document.created"]


@pytest.mark.parametrize("too_early", [False, True])
def test_old_mail_starts_nothing_but_a_sender_whitelisted_later_does(system, box, hook, tmp_path, too_early):
    system.receive(twice := mail("old"), box, client_address="127.0.1.3")
    system.receive(twice, box)
    system.receive(mail("held", From="a@new.example"), box, "a@new.example")
    system.drain()
    import_mailboxes = lose_the_database(system, tmp_path)
    if too_early:
        system.cli("replay", "--all")
    import_mailboxes()
    assert told_after_a_replay(system, hook) == ([], [])
    assert len(system.documents()) == 1
    system.cli("mailbox", "set", box.name, "--whitelist", "new.example")
    assert told_after_a_replay(system, hook) == (["held"], NEWS)


def test_mail_that_came_while_its_mailbox_was_missing_is_news(system, box, hook, tmp_path):
    import_mailboxes = lose_the_database(system, tmp_path)
    system.receive(mail("live"), box)
    system.receive(mail("stranger", From="a@new.example"), box, "a@new.example")
    import_mailboxes()
    assert told_after_a_replay(system, hook) == (["live"], [*NEWS, "mail.held"])


def test_postmaster_mail_reaches_a_mailbox_that_is_made_later(system, hook):
    system.receive(mail("abuse"), "postmaster@mailchute.test")
    system.configure(postmaster_mailbox=system.mailbox(output="work-items", event_url=hook.url).name)
    assert told_after_a_replay(system, hook) == (["abuse"], NEWS)

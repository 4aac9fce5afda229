"""Held, not dropped."""

import pytest

from mailchute_console.context import operator
from tests.end_to_end.supplier import SENDER
from tests.senders.world import FORGER, FORGER_IP, VENDOR_IP, bill, fate, replay


@pytest.fixture
def forged(system, box):
    return system.receive(bill(), box, client_address=FORGER_IP).mail


def history(system, mail):
    [story] = system.cli("mail", "show", mail.id, "--json").json
    return [(note["action"], note["actor"]) for note in story["history"]]


def test_held_mail_is_kept_whole_and_says_why_and_what_to_do(system, box):
    content = bill()
    mail = system.receive(content, box, client_address=FORGER_IP).mail
    assert (mail.status, system.documents(), system.events()) == ("held", [], ["mail.held"])
    assert f"does not allow mail from {FORGER_IP}" in mail.detail
    assert "ask the supplier before you release it" in mail.detail
    assert system.cli("mail", "raw", mail.id).stdout == content


def test_a_release_is_recorded_and_outlasts_a_replay(system, forged):
    assert system.cli("mail", "release", forged.id[:10], "--json").json[0]["status"] == "processed"
    assert replay(system, forged).status == "processed"
    assert (len(system.documents()), history(system, forged)) == (1, [("released", operator())])
    assert "Only held or discarded mail" in system.cli("mail", "release", forged.id, code=1).stderr


def test_a_discard_outlasts_a_replay_but_not_a_release(system, box, forged):
    system.cli("mail", "discard", forged.id)
    system.cli("mailbox", "set", box.name, "--no-proof", SENDER)
    assert (replay(system, forged).status, system.documents()) == ("discarded", [])
    system.cli("mail", "release", forged.id)
    assert len(system.documents()) == 1
    assert history(system, forged) == [("discarded", operator()), ("released", operator())]


def test_allow_whitelists_a_sender_and_releases_only_their_verified_mail(system, signer):
    box = system.mailbox(domain_whitelist="other.example")
    arrivals = [
        (bill("spf"), VENDOR_IP),
        (signer.sign(bill("dkim")), FORGER_IP),
        (bill("forged"), FORGER_IP),
        (bill("colleague", From="sales@vendor.example"), VENDOR_IP),
    ]
    first, *_ = [system.receive(mail, box, "erp@vendor.example", client_address=ip).mail for mail, ip in arrivals]
    assert "Released: 2. Still held: 1." in system.cli("mail", "allow", first.id).stderr
    assert {mail.subject: fate(mail) for mail in system.mail()} == {
        "spf": "spf",
        "dkim": "dkim",
        "forged": "sender_unverified",
        "colleague": "sender_not_whitelisted",
    }
    assert history(system, first) == [("released", operator())]
    assert fate(system.receive(bill(), box, client_address=VENDOR_IP).mail) == "spf"


def test_allow_does_not_close_an_open_mailbox(system):
    held = system.receive(bill(From="a@mailinator.com"), system.mailbox(), FORGER).mail
    assert "would shut out all other senders" in system.cli("mail", "allow", held.id, code=1).stderr


def test_the_last_entry_goes_only_with_a_flag(system, box):
    remove = "mailbox", "set", box.name, "--remove-whitelist", "vendor.example"
    assert "--allow-anyone" in system.cli(*remove, code=1).stderr
    assert system.receive(bill(From=FORGER), box, FORGER).mail.status == "held"
    system.cli(*remove, "--allow-anyone")
    assert system.receive(bill(From=FORGER), box, FORGER).mail.status == "processed"


def test_a_verified_second_copy_frees_a_held_mail(system, box):
    content = bill()
    for client, expected in (FORGER_IP, "sender_unverified"), (VENDOR_IP, "spf"), ("127.0.1.9", "spf"):
        system.accept(content, box, client_address=client)
        system.drain()
        assert [fate(mail) for mail in system.mail()] == [expected]
    assert len(system.documents()) == 1


def test_a_release_keeps_a_tag_that_is_not_enabled_only_if_that_was_the_reason(system, box):
    def released(tag, client):
        return system.decide.release(system.receive(bill(), box.address_for(tag), client_address=client).mail.id).tag

    assert released("junk", FORGER_IP) == "ap-bills"
    assert released("ar-invoices", FORGER_IP) == "ar-invoices"
    assert released("junk", VENDOR_IP) == "junk"


def test_allow_adds_no_entry_that_would_change_nothing(system, box, forged):
    two_authors = system.receive(f"From: {FORGER}\r\n".encode() + bill(), box, client_address=FORGER_IP).mail
    for mail in forged, two_authors:
        assert "mail release" in system.cli("mail", "allow", mail.id, code=1).stderr
    system.cli("mail", "allow", system.receive(bill(), box.address_for("junk"), client_address=VENDOR_IP).mail.id)
    [shown] = system.cli("mailbox", "show", box.name, "--json").json
    assert (shown["address_whitelist"], shown["domain_whitelist"]) == ([], ["vendor.example"])

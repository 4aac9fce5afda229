"""When DNS is asked, what an outage does, and how long a pass lasts."""

from contextlib import closing

import pytest

from stack.machine import wait_until
from tests.senders.world import FORGER, FORGER_IP, FORWARDER_IP, SRS, VENDOR_IP, bill, fate, replay
from tests.system import System


def test_a_mailbox_without_a_whitelist_asks_no_dns(system, dns, signer):
    system.accept(signer.sign(bill()), system.mailbox(), client_address=FORGER_IP)
    system.drain()
    assert [fate(mail) for mail in system.mail()] == ["no proof"]
    assert dns.count() == 0


def test_a_suppliers_second_mail_is_proved_from_the_cache(system, box, dns):
    for _ in range(2):
        assert fate(system.receive(bill(), box, client_address=VENDOR_IP).mail) == "spf"
    assert dns.count() == 1


def test_an_outage_means_a_retry(system, box, dns):
    dns.fail("servfail")
    system.accept(bill(), box, client_address=VENDOR_IP)
    with system.worker():
        wait_until(lambda: any(task.last_error for task in system.tasks("verify")), "a failed try", 10)
        assert system.mail() == []
        dns.recover()
        assert fate(wait_until(system.mail, "the mail", 10)[0]) == "spf"


def test_a_long_outage_means_a_hold_that_a_replay_ends(system, box, dns):
    system.configure(dns_attempts=2)
    dns.fail("servfail")
    system.accept(bill(), box, client_address=VENDOR_IP)
    with system.worker():
        [mail] = wait_until(system.mail, "the mail", 10)
    assert (mail.status, mail.reason, system.documents()) == ("held", "dns_unavailable", [])
    dns.recover()
    assert fate(replay(system, mail)) == "spf"


def test_a_stranger_is_not_kept_waiting_for_dns(system, box, dns):
    dns.fail("servfail")
    system.accept(bill(From=FORGER), box, client_address=FORGER_IP)
    system.drain()
    assert [fate(mail) for mail in system.mail()] == ["sender_not_whitelisted"]


def test_silent_dns_slows_no_other_mail(system, box, dns):
    system.configure(worker_threads=1, dns_timeout_seconds=2)
    dns.fail("silent")
    for _ in range(3):
        system.accept(bill(), box, client_address=VENDOR_IP)
    with system.worker():
        wait_until(dns.count, "a question", 10)
        system.accept(bill("other"), system.mailbox("acme/open"), client_address=VENDOR_IP)
        assert [mail.subject for mail in wait_until(system.mail, "the other mail", 10)] == ["other"]
        assert not any(task.last_error for task in system.tasks("verify")), "a question has timed out already"


def test_a_signature_does_not_hide_the_open_question_about_a_forwarder(system, dns, signer):
    box = system.mailbox(domain_whitelist="other.example", forwarders="forwarder.example")
    dns.fail("servfail", below="forwarder.example")
    mail = system.receive(signer.sign(bill()), box, SRS, client_address=FORWARDER_IP).mail
    assert fate(mail) == "dns_unavailable"
    dns.recover()
    dns.set(signer.key_name, "TXT")
    assert fate(replay(system, mail)) == "dkim"


@pytest.mark.parametrize(("client", "proof"), [(VENDOR_IP, "spf"), (FORGER_IP, "dkim")])
def test_a_replay_reuses_a_pass_after_the_records_are_gone(system, dns, signer, client, proof):
    box = system.mailbox(domain_whitelist="other.example")
    held = system.receive(signer.sign(bill()), box, client_address=client).mail
    dns.set(signer.key_name, "TXT")
    dns.set("vendor.example", "TXT")
    dns.queries.clear()
    system.change(box, domain_whitelist="vendor.example")
    assert (fate(held), fate(replay(system, held)), dns.count()) == ("sender_not_whitelisted", proof, 0)


def test_a_rebuild_keeps_passes_and_decisions(system, box, dns, signer, tmp_path):
    signed, released, discarded, forged = (
        system.receive(mail, box, client_address=FORGER_IP).mail for mail in (signer.sign(bill()), *map(bill, "abc"))
    )
    system.decide.release(released.id)
    system.decide.discard(discarded.id)
    dns.set(signer.key_name, "TXT")
    stores = {"data_dir": system.settings.data_dir, "database_url": f"sqlite:///{tmp_path}/new.db"}
    with closing(System(dns_servers=dns.address, **stores)) as rebuilt:
        rebuilt.cli("mailbox", "import", "-", input=system.cli("mailbox", "export").stdout)
        assert rebuilt.mail() == []
        fates = [fate(replay(rebuilt, mail)) for mail in (signed, released, discarded, forged)]
    assert fates == ["dkim", "no proof", "discarded", "sender_unverified"]


def test_a_replay_finds_a_record_that_was_published_late(system, box, dns):
    held = system.receive(bill(), box, client_address="127.0.1.9").mail
    dns.set("vendor.example", "TXT", "v=spf1 ip4:127.0.1.9 -all")
    assert (fate(held), fate(replay(system, held))) == ("sender_unverified", "spf")

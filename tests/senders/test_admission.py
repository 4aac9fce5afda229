"""Who gets in."""

import pytest

from tests.end_to_end.supplier import SENDER
from tests.senders.world import FORGER, FORGER_IP, FORWARDER_IP, SRS, VENDOR_IP, bill, fate
from tests.signing import Signer

UNVERIFIED, STRANGER, DISPOSABLE = "sender_unverified", "sender_not_whitelisted", "disposable_domain"
GMAIL = "ap+caf_=box=mailchute.test@forwarder.example"
MICROSOFT = "ap+SRS=a1b2=TT=vendor.example=billing@forwarder.example"


@pytest.fixture
def arrive(system, box):
    return lambda mail, sender, client: fate(system.receive(mail, box, sender, client_address=client).mail)


def test_spf_counts_only_where_it_is_aligned_with_from(arrive, dns):
    dns.set("bounces.vendor.example", "TXT", f"v=spf1 ip4:{VENDOR_IP} -all")
    assert arrive(bill(), SENDER, VENDOR_IP) == "spf"
    assert arrive(bill(), "b-17@bounces.vendor.example", VENDOR_IP) == "spf"
    assert arrive(bill(), SENDER, FORGER_IP) == UNVERIFIED
    assert arrive(bill(), FORGER, FORGER_IP) == UNVERIFIED
    assert arrive(bill(), SENDER, "") == UNVERIFIED


def test_dkim_counts_only_where_it_is_aligned_whole_and_strong(arrive, signer, dns):
    forger = Signer("forger.example", key_type="ed25519").publish(dns)
    assert arrive(forger.sign(signer.sign(bill())), FORGER, FORGER_IP) == "dkim"
    for mail in forger.sign(bill()), signer.sign(bill(), l=10), signer.sign(bill(), digest="sha1"):
        assert arrive(mail, FORGER, FORGER_IP) == UNVERIFIED


def test_a_mail_needs_a_single_from_address(arrive, signer):
    assert arrive(b"From: x@forger.example\r\n" + signer.sign(bill()), SENDER, VENDOR_IP) == UNVERIFIED
    assert arrive(bill(From=f"{SENDER}, {FORGER}"), SENDER, VENDOR_IP) == UNVERIFIED
    assert arrive(bill(From=None), SENDER, VENDOR_IP) == UNVERIFIED


@pytest.mark.parametrize(
    "author",
    ["a@evilvendor.example", "a@vendor.example.forger.example", f'"{SENDER}" <{FORGER}>', "a@x.vendor.example"],
)
def test_a_domain_matches_itself_alone(arrive, author):
    assert arrive(bill(From=author), "a@evilvendor.example", FORGER_IP) == STRANGER


def test_a_wildcard_matches_below_its_domain(system, box, arrive):
    system.change(box, domain_whitelist="*.vendor.example")
    assert arrive(bill(From="a@x.vendor.example"), SENDER, VENDOR_IP) == "spf"
    assert arrive(bill(From="a@evilvendor.example"), "a@evilvendor.example", FORGER_IP) == STRANGER


def test_the_envelope_sender_may_match_where_spf_ties_it_to_from(system, box, arrive, signer):
    system.change(box, domain_whitelist=(), address_whitelist="erp@vendor.example")
    assert arrive(bill(), "erp@vendor.example", VENDOR_IP) == "spf"
    assert arrive(bill(), "prvs=1234abcd=erp@vendor.example", VENDOR_IP) == "spf"
    assert arrive(signer.sign(bill()), "erp@vendor.example", FORGER_IP) == STRANGER
    assert arrive(bill(From=FORGER), "erp@vendor.example", VENDOR_IP) == STRANGER
    assert fate(system.receive(bill(From=FORGER), box, "erp@vendor.example").mail) == "operator"


def test_headers_that_claim_a_pass_count_for_nothing(arrive):
    claims = {"Authentication_Results": "mailchute.test; spf=pass; dkim=pass; dmarc=pass", "Received_SPF": "pass"}
    assert arrive(bill(**claims, Received=f"from vendor.example ([{VENDOR_IP}])"), SENDER, FORGER_IP) == UNVERIFIED


@pytest.mark.parametrize("sender", [SRS, GMAIL, MICROSOFT])
def test_forwarded_mail_rests_on_its_authors_signature(system, box, arrive, signer, sender):
    system.change(box, domain_whitelist="vendor.example forwarder.example")
    assert arrive(signer.sign(bill()), sender, FORWARDER_IP) == "dkim"
    assert arrive(bill(), sender, FORWARDER_IP) == UNVERIFIED
    assert arrive(bill(From="boss@forwarder.example"), sender, FORWARDER_IP) == UNVERIFIED


@pytest.mark.parametrize(
    ("entry", "sender"),
    [
        ("forwarder.example", SRS),
        ("ap@forwarder.example", GMAIL),
        ("ap@forwarder.example", MICROSOFT),
        ("ap@forwarder.example", "prvs=1234abcd=ap@forwarder.example"),
    ],
)
def test_a_listed_forwarder_is_trusted_where_it_passes_spf(system, box, arrive, entry, sender):
    system.cli("mailbox", "set", box.name, "--forwarder", entry)
    assert arrive(bill(From="new@supplier.example"), sender, FORWARDER_IP) == "forwarder"
    assert arrive(bill(From="new@supplier.example"), sender, FORGER_IP) == UNVERIFIED


def test_nobody_passes_for_a_listed_forwarder(system, box, arrive):
    system.change(box, forwarders="ap@forwarder.example")
    assert arrive(bill(), "SRS0=a1b2=TT=forwarder.example=ap@forger.example", FORGER_IP) == UNVERIFIED
    assert arrive(bill(), "SRS0=a1b2=TT=forwarder.example=ap@forwarder.example", FORWARDER_IP) == UNVERIFIED
    assert arrive(bill(), "other+caf_=ap=forwarder.example@forwarder.example", FORWARDER_IP) == UNVERIFIED


def test_no_relay_is_trusted_until_it_is_listed(system, arrive, dns):
    assert arrive(bill(), SENDER, "127.0.0.1") == UNVERIFIED
    system.configure(trusted_relays="127.0.0.0/24")
    dns.queries.clear()
    assert arrive(bill(), SENDER, "127.0.0.1") == arrive(bill(), SENDER, "::ffff:127.0.0.1") == "relay"
    assert arrive(bill(From=FORGER), SENDER, "127.0.0.1") == STRANGER
    assert dns.count() == 0
    assert arrive(bill(), SENDER, FORGER_IP) == UNVERIFIED


def test_import_vouches_unless_told_not_to(system, box, signer, tmp_path):
    def imported(mail, *options):
        (tmp_path / "mail.eml").write_bytes(mail)
        result = system.cli("import", tmp_path / "mail.eml", "--to", box.address, "--json", *options)
        return fate(system.story(result.json[0]["id"]).mail), "counts as verified" in result.stderr

    assert imported(bill()) == ("operator", True)
    assert imported(bill(From=FORGER)) == (STRANGER, True)
    assert imported(bill(), "--unverified") == (UNVERIFIED, False)
    assert imported(signer.sign(bill()), "--unverified") == ("dkim", False)


def test_deliver_vouches_only_without_a_client_address(system, box):
    deliver = "deliver", "--sender", SENDER, "--recipient", box.address
    system.cli(*deliver, input=bill("none"))
    for client in "", FORGER_IP, VENDOR_IP:
        system.cli(*deliver, "--client-address", client, input=bill(client))
    system.drain()
    fates = {mail.subject: fate(mail) for mail in system.mail()}
    assert fates == {"none": "operator", "": UNVERIFIED, FORGER_IP: UNVERIFIED, VENDOR_IP: "spf"}


def test_one_entry_can_do_without_proof(system, box, arrive, dns):
    system.cli("mailbox", "set", box.name, "--no-proof", "fax@old.example")
    assert arrive(bill(From="fax@old.example"), "fax@old.example", FORGER_IP) == "no proof"
    assert dns.count() == 0
    assert arrive(bill(), "fax@old.example", FORGER_IP) == UNVERIFIED
    system.cli("mailbox", "set", box.name, "--require-proof", "fax@old.example")
    assert arrive(bill(From="fax@old.example"), "fax@old.example", FORGER_IP) == UNVERIFIED


def test_disposable_domains_are_held_unless_named_exactly(system, tmp_path):
    (tmp_path / "more.txt").write_text("burner.example\n")
    system.configure(disposable_domains_file=tmp_path / "more.txt")
    open_to_all = system.mailbox()
    listed = system.mailbox("acme/listed", address_whitelist="a@burner.example *.burner.example")
    for author, sender in ("a@mailinator.com", SENDER), ("a@x.burner.example", SENDER), (SENDER, "a@burner.example"):
        mail = system.receive(bill(From=author), open_to_all, sender).mail
        assert fate(mail) == DISPOSABLE
        assert "whitelist" not in mail.detail
    assert fate(system.receive(bill(From="a@burner.example"), listed, "a@burner.example").mail) == "operator"
    assert fate(system.receive(bill(From="b@burner.example"), listed, "b@burner.example").mail) == DISPOSABLE
    assert fate(system.receive(bill(From="a@burner.example"), listed, client_address=FORGER_IP).mail) == UNVERIFIED


def test_with_the_null_sender_only_dkim_proves_from(system, box, signer):
    def arrive(mail):
        return system.receive(mail, box, "", client_address=VENDOR_IP, client_helo="vendor.example").mail

    unsigned = arrive(bill())
    assert (fate(unsigned), fate(arrive(signer.sign(bill())))) == (UNVERIFIED, "dkim")
    assert "no envelope sender" in unsigned.detail

import json
import re

import pytest

from tests.end_to_end.supplier import invoice, pdf


def mailbox(system, *arguments, **how):
    return system.cli("mailbox", *arguments, "--json", **how).json[0]


def test_a_new_mailbox_has_an_address_that_is_ready_to_mail_to(each_database):
    made = each_database.cli(
        "mailbox", "create", "Acme/Head.Quarters", "--whitelist", "B.example, a@a.example", "--json"
    )
    [box] = made.json
    assert re.fullmatch(r"acme-head-quarters-[a-z0-9]{6}@mailchute\.test", box["address"])
    assert (box["name"], box["address_whitelist"], box["domain_whitelist"]) == (
        "acme/head.quarters",
        ["a@a.example"],
        ["b.example"],
    )
    assert "works only locally" in made.stderr
    assert mailbox(each_database, "show", "ACME/head.quarters") == box
    assert box["address"] in each_database.cli("mailbox", "list").text


def test_every_tag_fits_the_longest_local_part(embedded):
    box = mailbox(embedded, "create", f"{'o' * 60}/{'n' * 60}", "--tags", "a," + "t" * 30)
    assert max(address.index("@") for address in box["tag_addresses"].values()) == 64
    assert "too long" in embedded.cli("mailbox", "set", box["name"], "--tags", "t" * 31, code=1).stderr


@pytest.mark.parametrize("options", [["--opaque"], ["--output", "inbox"], ["--output", "work-items"]])
def test_an_opaque_address_says_nothing(embedded, options):
    assert re.fullmatch("[a-z0-9]{20}@.*", mailbox(embedded, "create", "acme/hq", *options)["address"])
    assert re.fullmatch("[a-z0-9]{20}@.*", mailbox(embedded, "rename", "acme/hq")["address"])


def test_a_domain_for_each_tenant(embedded):
    embedded.configure(domain="docs.example", extra_domains="acme.example")
    assert mailbox(embedded, "create", "acme/hq", "--domain", "Acme.example")["address"].endswith("@acme.example")
    assert mailbox(embedded, "rename", "acme/hq", "main")["address"].endswith("@acme.example")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["create", "acme/hq"], "already"),
        (["create", "acme"], "must be ORG/NAME"),
        (["create", "a/b", "--username", "a+b"], "no valid address"),
        (["create", "a/b", "--username", "a" * 41], "up to 40"),
        (["create", "a/b", "--domain", "else.example"], "MAILCHUTE_EXTRA_DOMAINS"),
        (["create", "a/b", "--whitelist", " "], "is empty"),
        (["create", "a/b", "--types", "pdf,exe"], "'exe' is not one of pdf"),
        (["create", "a/b", "--notify", "acme.example"], "not a mail address"),
        (["create", "a/b", "--webhook", "ftp://a.example"], "must start with http"),
        (["set", "acme/hq", "--remove-whitelist", "vendor.example"], "--allow-anyone"),
        (["set", "acme/hq", "--remove-whitelist", "else.example"], "is not on the whitelist"),
        (["create", "a/b", "--whitelist", "*.co.uk"], "Anyone can get"),
        (["set", "acme/hq", "--no-proof", "*.onmicrosoft.com"], "Anyone can get"),
        (["set", "acme/hq", "--forwarder", "*.co.uk"], "Anyone can get"),
        (["set", "acme/hq", "--max-emails", "9" * 30], "10000"),
        (["set", "acme/hq", "--max-file-size", "9" * 30], "Bad max file bytes"),
        (["set", "acme/hq", "--max-payload-size", "9" * 30], "Bad max payload bytes"),
        (["rename", "acme/hq", "--grace-days", "nan"], "from 0 to"),
        (["set", "acme/none", "--owner", "x"], "no mailbox"),
        (["rename", "acme/hq", "other/hq"], "stays in its organization"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(embedded, arguments, complaint):
    before = mailbox(embedded, "create", "acme/hq", "--whitelist", "vendor.example")
    [line] = embedded.cli("mailbox", *arguments, code=1).stderr.splitlines()
    assert complaint in line
    assert [box["name"] for box in embedded.cli("mailbox", "list", "--json").json] == ["acme/hq"]
    assert mailbox(embedded, "show", "acme/hq") == before


def test_set_changes_only_what_it_is_given(embedded):
    mailbox(
        embedded, "create", "acme/hq", "--whitelist", "a.example", "--owner", "finance", "--target-command", "run 'a b'"
    )
    box = mailbox(
        embedded, "set", "acme/hq", "--no-proof", "b.example", "--types", "JPG, .pdf", "--max-file-size", "2MB"
    )
    assert (box["domain_whitelist"], box["no_proof"]) == (["a.example", "b.example"], ["b.example"])
    assert (box["types"], box["max_file_bytes"], box["owner"]) == (["jpeg", "pdf"], 2 << 20, "finance")
    assert box["target_command"] == ["run", "a b"]
    box = mailbox(embedded, "set", "acme/hq", "--remove-whitelist", "a.example b.example", "--allow-anyone")
    assert (box["domain_whitelist"], box["no_proof"]) == ([], [])
    box = mailbox(embedded, "set", "acme/hq", "--target-url", "https://hooks.example/run")
    assert (box["target_command"], box["target_secret"][:6]) == ([], "whsec_")


def test_the_worker_knows_every_address_ever_issued(embedded):
    first = mailbox(embedded, "create", "acme/hq")
    mailbox(embedded, "rename", "acme/hq", "acme/main", "--grace-days", "0")
    mailbox(embedded, "disable", "acme/main")
    mailbox(embedded, "create", "acme/hq")
    story = embedded.receive(invoice("Late", pdf()), first["address"])
    assert (story.mail.mailbox, story.mail.document_count) == ("acme/main", 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: json.dumps([json.loads(line) for line in text.splitlines()], indent=2).encode("utf-8-sig"),
    ],
    ids=["as exported", "by PowerShell", "as a list"],
)
def test_an_export_makes_the_same_mailboxes_elsewhere(embedded, tmp_path, saved):
    mailbox(embedded, "create", "acme/hq", "--whitelist", "vendor.example", "--webhook", "https://hooks.example")
    mailbox(embedded, "rename", "acme/hq")
    mailbox(embedded, "create", "other/hq")
    exported = embedded.cli("mailbox", "export").text
    embedded.configure(data_dir=tmp_path / "elsewhere")
    for _ in range(2):
        embedded.cli("mailbox", "import", "-", input=saved(exported))
    assert embedded.cli("mailbox", "export").text == exported


def test_an_import_neither_takes_an_address_nor_revives_one(embedded):
    mailbox(embedded, "create", "acme/hq")
    [old] = embedded.cli("mailbox", "export").json
    renamed = mailbox(embedded, "rename", "acme/hq", "--grace-days", "0")
    thief = json.dumps(old | {"id": "f" * 32, "name": "other/hq"}).encode()
    assert "belongs to another mailbox" in embedded.cli("mailbox", "import", "-", input=thief, code=1).stderr
    assert mailbox(embedded, "import", "-", input=json.dumps(old).encode())["address"] == renamed["address"]


def test_a_stored_wildcard_that_has_become_public_blocks_no_change(embedded):
    mailbox(embedded, "create", "acme/hq")
    [exported] = embedded.cli("mailbox", "export").json
    mailbox(embedded, "import", "-", input=json.dumps(exported | {"domain_whitelist": ["*.co.uk"]}).encode())
    box = mailbox(embedded, "set", "acme/hq", "--whitelist", "*.vendor.co.uk")
    assert box["domain_whitelist"] == ["*.co.uk", "*.vendor.co.uk"]


def test_a_new_address_under_the_same_name_keeps_its_username(embedded):
    old = mailbox(embedded, "create", "acme/hq", "--username", "our-bills")["address"]
    new = mailbox(embedded, "rename", "acme/hq", "--grace-days", "0")["address"]
    assert new != old
    assert re.fullmatch("our-bills-[a-z0-9]{6}@.*", new)


@pytest.mark.parametrize(("option", "kind"), [("--target-url", "target"), ("--webhook", "event")])
def test_an_empty_value_removes_only_its_own_kind_of_target(embedded, option, kind):
    def after(*options):
        box = mailbox(embedded, "set", "acme/hq", *options)
        return box[f"{kind}_url"], box[f"{kind}_command"]

    mailbox(embedded, "create", "acme/hq", f"--{kind}-command", "true")
    assert after(option, "") == (None, ["true"])
    assert after(option, "https://a.example/") == after(f"--{kind}-command", "") == ("https://a.example/", [])
    assert after(option, "") == (None, [])

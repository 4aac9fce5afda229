"""No list lets a person release, unseen, what may be forged or would be filed where nobody looks."""

import pytest

from tests.end_to_end.supplier import SENDER, invoice, pdf
from tests.web.site import Site

ROW_RELEASE = 'class="small" name="decision" value="release"'


@pytest.mark.parametrize("whitelist", [[], ["other.example"]])
def test_mail_to_an_unknown_tag_is_released_only_under_a_chosen_one(site, whitelist):
    system, person, box = site.system, site.person("clerk"), site.system.mailbox(domain_whitelist=whitelist)
    mail_id = system.receive(invoice("Typo", pdf()), box.address_for("ar-invoice")).mail.id
    assert ">Review</a>" in person.get("/attention").text and ROW_RELEASE not in person.get("/attention").text
    form = {"decision": "release", "mail": mail_id}
    assert "“Typo” was sent to an unknown tag" in person.post("/decide", data=form).text and not system.documents()
    assert "<option selected>ar-invoices" in person.get(f"/mail/{mail_id}").text
    person.post("/decide", data=form | {"tag": "ar-invoices", "reviewed": "true"})
    assert [document.tag for document in system.documents()] == ["ar-invoices"]


@pytest.mark.parametrize("decision", ["release", "allow"])
def test_unverified_mail_is_skipped_in_bulk(site, decision):
    system, person, box = site.system, site.person("clerk"), site.system.mailbox(domain_whitelist=["other.example"])
    forged = system.receive(invoice("Forged", pdf(), From="ar@forger.example"), box, client_address="").mail.id
    real = system.receive(invoice("Real", pdf()), box).mail.id
    page = person.get("/attention").text
    assert [page.count(each) for each in ("not verified", ">Review</a>", ROW_RELEASE)] == [1, 1, 1]
    answer = person.post("/decide", data={"decision": decision, "mail": [forged, real]}).text
    assert "Released 1 mail, with 1 document. 1 mail stayed as before. “Forged” is not verified" in answer
    assert (f"now lets in {SENDER}." in answer) == (decision == "allow")
    assert "ar@forger.example" not in system.change(box).whitelist
    person.post("/decide", data={"decision": "release", "mail": forged, "reviewed": "true"})
    assert len(system.documents()) == 2


def test_only_an_administrator_whitelists_a_domain(site):
    box, clerk, admin = site.system.mailbox(domain_whitelist=["other.example"]), site.person("clerk"), site.person()
    mail_id, domain = site.system.receive(invoice("Held", pdf()), box).mail.id, SENDER.partition("@")[2]
    form = {"decision": "allow-domain", "mail": mail_id}
    assert "allow-domain" not in clerk.get(f"/mail/{mail_id}").text
    assert clerk.post("/decide", data=form).status_code == 403
    assert clerk.post(f"/api/v1/mail/{mail_id}/allow", json={"whole_domain": True}).status_code == 403
    assert domain not in site.system.change(box).whitelist
    assert f"now lets in {domain}." in admin.post("/decide", data=form).text


def test_mail_that_may_be_forged_is_not_called_verified(embedded):
    embedded.configure(trusted_relays="192.0.2.1")
    box, content = embedded.mailbox(address_whitelist=[SENDER]), invoice("Two", pdf(), From=f"{SENDER}, b@b.example")
    mail_id = embedded.accept(content, box, client_address="192.0.2.1")
    embedded.drain()
    mail = embedded.story(mail_id).mail
    assert (mail.reason, mail.verified_by) == ("sender_unverified", None)
    page = Site(embedded).person().get(f"/mail/{mail.id}").text
    assert "Not verified" in page and "proof good" not in page

from datetime import timedelta

import pytest

from mailchute import clock
from stack.machine import reserve_port
from tests.end_to_end.supplier import SENDER, invoice, pdf
from tests.web.site import Site, mail_with

BOX = "/api/v1/mailboxes/acme/hq"


def test_posted_mail_becomes_a_document(each_database):
    api, file = Site(each_database).program("acme"), pdf()
    box = api.post("/api/v1/mailboxes", json={"name": "acme/hq"}).json()
    posted = {"params": {"recipient": box["tag_addresses"]["ar-invoices"]}, "content": invoice("Invoice 7", file)}
    first, again = api.post("/api/v1/mail", **posted), api.post("/api/v1/mail", **posted)
    assert (first.status_code, first.json()["duplicate"], again.json()["duplicate"]) == (202, False, True)
    each_database.drain()
    (document,) = api.get("/api/v1/documents").json()["items"]
    assert document == each_database.cli("documents", "list", "--json").json[0] | {"bucket": None}
    assert document["tag"] == "ar-invoices"
    assert api.get(f"/api/v1/documents/{document['id']}/content").content == file
    assert api.get(f"/api/v1/mail/{document['mail_id']}/raw").content == posted["content"]
    shown = each_database.cli("mail", "show", document["mail_id"], "--json").json[0]
    assert api.get(f"/api/v1/mail/{document['mail_id']}").json() == shown


def test_posted_mail_is_unverified_even_where_loopback_is_trusted(embedded):
    embedded.configure(trusted_relays="127.0.0.0/8")
    embedded.mailbox(address_whitelist=[SENDER])
    api = Site(embedded).program("acme")
    api.post("/api/v1/mail", params={"recipient": "acme/hq", "sender": SENDER}, content=invoice("Pay", pdf()))
    embedded.drain()
    (mail,) = embedded.mail()
    assert (mail.status, mail.reason) == ("held", "sender_unverified")
    assert api.post(f"/api/v1/mail/{mail.id}/release").json()["document_count"] == 1
    assert embedded.story(mail.id).history[0].actor == "API token erp"


def test_mail_that_cannot_be_posted_is_not_stored(embedded):
    embedded.configure(max_mail_bytes=5000)
    box, foreign, paused = embedded.mailbox(), embedded.mailbox("globex/hq"), embedded.mailbox("acme/p", state="paused")
    api = Site(embedded).program("acme")
    current = api.post(f"{BOX}/rename", json={"grace_days": 0}).json()["address"]

    def post(recipient, content=None):
        content = invoice("Small") if content is None else content
        return api.post("/api/v1/mail", params={"recipient": recipient}, content=content).status_code

    assert post(current, invoice("Large", pdf(9000))) == 413
    assert post(current, iter([invoice("Large, with no Content-Length", pdf(9000))])) == 413
    assert [post(current, b""), post(current, pdf()), post(paused.address)] == [400] * 3
    assert [post(each) for each in (foreign.address, box.address, "postmaster@mailchute.test", "a\0@b")] == [404] * 4
    assert not list(embedded.stores.raw.copies())


def test_the_feed_gives_each_document_once_also_one_that_came_late(each_database):
    box, api = each_database.mailbox(), Site(each_database).program()
    ids = [each_database.receive(invoice(f"No {n}", pdf()), box).parts[0].document_id for n in range(3)]
    first = api.get("/api/v1/documents?limit=2").json()
    late = each_database.receive(invoice("Late", pdf()), box, received_at=clock.now() - timedelta(days=1))
    second = api.get("/api/v1/documents", params={"cursor": first["next_cursor"]}).json()
    assert [each["id"] for each in first["items"] + second["items"]] == [*ids, late.parts[0].document_id]
    assert (first["has_more"], second["has_more"]) == (True, False)
    idle = api.get("/api/v1/documents", params={"cursor": second["next_cursor"]}).json()
    assert idle == {"items": [], "next_cursor": second["next_cursor"], "has_more": False}
    assert api.post(f"/api/v1/documents/{ids[0]}/void", json={"reason": "Wrong"}).json()["voided_at"]
    assert len(api.get("/api/v1/documents").json()["items"]) == 3


def test_mail_is_paged_and_filtered_and_bad_input_is_named(each_database):
    box, api, now = each_database.mailbox(), Site(each_database).program(), clock.now()
    # Search reads the Message-ID too, and a random one may hold 101.
    ids = {each_database.receive(invoice(f"No 10{n}", Message_ID=None), box, received_at=now).mail.id for n in range(3)}
    first = api.get("/api/v1/mail?limit=2").json()
    last = api.get("/api/v1/mail", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert sorted(each["id"] for each in first["items"] + last["items"]) == sorted(ids) and not last["next_cursor"]
    assert [each["subject"] for each in api.get("/api/v1/mail?q=101&status=&since=1d").json()["items"]] == ["No 101"]
    for query in "mail?cursor=x", "mail?limit=0", "mail?status=lost", "documents?cursor=-1":
        answer = api.get(f"/api/v1/{query}")
        assert answer.status_code == 400 and query.split("?")[1].split("=")[0] in answer.json()["message"]
    assert "2024-01-15" in api.get("/api/v1/mail?since=soon").json()["message"]
    assert api.get("/api/v1/mail?q=%00&tag=%00&sender=%00%25").json()["items"] == []
    assert api.get("/api/v1/mail/%00").status_code == 404


@pytest.mark.parametrize(
    "field", ["target_command", "event_command", "id", "address", "event_secret", "former_addresses"]
)
def test_mailbox_input_reaches_only_the_rules(site, field):
    box, api = site.system.mailbox(), site.program()
    value = ["/bin/true"] if "command" in field else box.model_dump()[field]
    for answer in (
        api.patch(BOX, json={field: value}),
        api.post("/api/v1/mailboxes", json={"name": "a/b", field: value}),
    ):
        assert answer.status_code == 400 and "cannot be set" in answer.json()["message"]


def test_changing_a_mailbox_neither_shows_nor_loses_its_command_and_secrets(site):
    box = site.system.mailbox(event_command=["/bin/hidden"], domain_whitelist=["vendor.example"])
    api = site.program()
    changed = api.patch(BOX, json={"types": ["pdf", "xml"], "target_url": "https://erp.example/key"})
    assert changed.json()["types"] == ["pdf", "xml"] and "_command" not in api.get("/api/v1/openapi.json").text
    for text in changed.text, site.person().get("/mailboxes/acme/hq").text:
        assert "/bin/hidden" not in text and box.event_secret not in text
    assert "erp.example" not in site.program(read_only=True).get(BOX).text
    assert site.system.change(box).event_command == ("/bin/hidden",)
    assert "?allow_anyone=true" in api.patch(BOX, json={"domain_whitelist": []}).json()["message"]
    assert api.patch(f"{BOX}?allow_anyone=true", json={"domain_whitelist": []}).json()["domain_whitelist"] == []


def test_work_items_are_reserved_failed_and_completed(site):
    file, api = pdf(), site.program("acme")
    site.system.receive(invoice("Order", file), site.system.mailbox(output="work-items"))
    site.system.drain()
    first = api.post(f"{BOX}/work-items/reserve").json()
    item = f"/api/v1/work-items/{first['id']}"
    assert first["payload"]["email"]["subject"] == "Order" and api.get(f"{item}/files/invoice.pdf").content == file
    assert api.post(f"{BOX}/work-items/reserve").status_code == 204
    assert api.post(f"{item}/fail", json={"lease": first["lease"], "retry": True}).json()["status"] == "waiting"
    second = api.post(f"{BOX}/work-items/reserve", json={"seconds": 60}).json()
    assert api.post(f"{item}/complete", json={"lease": first["lease"]}).status_code == 409
    assert api.post(f"{item}/renew", json={"lease": second["lease"]}).json()["leased_until"] > second["leased_until"]
    assert api.post(f"{item}/complete", json={"lease": second["lease"]}).json()["status"] == "completed"


def test_inbox_rows_runs_and_conversions(embedded):
    embedded.configure(convert=True)
    site, box = Site(embedded), embedded.mailbox(output="inbox", trigger=False, target_command=["/bin/true"])
    story = embedded.receive(mail_with("Lines", {"lines.csv": b"item,price\n<b>Paper</b>,4.20\nInk,9.00\n"}), box)
    api = site.program("acme")
    run = api.post(f"{BOX}/runs").json()
    embedded.drain()
    assert api.get(f"/api/v1/runs/{run['id']}").json()["status"] == "succeeded"
    (row,) = api.get(f"{BOX}/inbox").json()["items"]
    converted = api.get(f"/api/v1/documents/{story.parts[0].document_id}/conversion").json()
    assert row["attachments"][0]["rows"] == converted["rows"] and converted["rows"][1] == {
        "item": "Ink",
        "price": "9.00",
    }
    assert "<td>&lt;b&gt;Paper" in site.person().get(f"/mail/{story.mail.id}").text


def test_an_outage_is_a_503_that_names_the_service_and_no_host(embedded):
    port = reserve_port()
    embedded.configure(database_url=f"postgresql://nobody@127.0.0.1:{port}/none")
    client = Site(embedded).stranger(Authorization="Bearer mct_any")
    for path in "/ready", "/api/v1/documents", "/":
        answer = client.get(path)
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "10")
        assert "PostgreSQL is unavailable" in answer.text and "127.0.0.1" not in answer.text
    assert client.get("/live").status_code == 200


def test_requests_that_would_quietly_do_the_wrong_thing_are_refused(site):
    site.system.mailbox()
    api, upload = site.program(), {"file": ("invoice.eml", invoice("Form", pdf()))}
    for answer, expected in (
        (api.post("/api/v1/mail?recipient=acme/hq", files=upload), "--data-binary"),
        (api.get("/api/v1/documents?tags=ap-bills"), "'tags'. This route takes"),
        (api.get(f"{BOX}?limit=1"), "takes none"),
        (api.post(f"{BOX}/work-items/reserve"), "makes no work items"),
    ):
        assert answer.status_code == 400 and expected in answer.json()["message"]
    assert not list(site.system.stores.raw.copies())


def test_no_document_shows_the_data_folder(site):
    box, api, file = site.system.mailbox(), site.program(), pdf()
    first, again = (site.system.receive(invoice(subject, file), box) for subject in "AB")
    path = f"/api/v1/documents/{first.parts[0].document_id}"
    for answer in api.get(path), api.post(f"{path}/void"), api.post(f"/api/v1/mail/{again.mail.id}/parts/1/promote"):
        assert answer.json()["bucket"] is None

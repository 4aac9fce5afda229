import csv
import io
from datetime import timedelta
from zipfile import ZipFile

from PIL import Image

from mailchute import clock
from mailchute.queries.overview import mail_by_day
from tests.end_to_end.supplier import invoice, pdf
from tests.web.site import Site, mail_with, picture

MARKUP = "<img src=x onerror=alert(1)>"


def test_empty_pages_say_what_to_do_next(site):
    person = site.person()
    assert "Create a mailbox" in person.get("/").text and "Ask your administrator" in site.person("clerk").get("/").text
    assert site.system.mailbox().address in person.get("/").text
    assert "Clear search" in person.get("/?q=nothing&mailbox=&status=&since=").text
    assert "`" not in person.get("/mailboxes/acme/unknown").text


def test_a_reminder_that_repeats_its_invoice_says_so_and_needs_no_attention(site):
    system, box, file = site.system, site.system.mailbox(), {"invoice.pdf": pdf()}
    further = {"First": {}, "Reminder": {}, "Second": {"new.pdf": pdf()}, "Mixed": {"new.exe": b"MZ" + bytes(200)}}
    for subject, files in further.items():
        system.receive(mail_with(subject, file | files), box)
    person = site.person()
    for subject in further:
        assert ("Only duplicates" in person.get("/", params={"q": subject}).text) == (subject == "Reminder"), subject
        assert ("only duplicates" in system.cli("mail", "list", subject).text) == (subject == "Reminder"), subject
    assert [mail.reason for mail in system.mail(text="Reminder")] == [None]
    attention = person.get("/attention").text
    assert [subject for subject in further if subject in attention] == ["Mixed"]  # its one new file was rejected
    assert [kind for kind in system.events() if kind != "document.created"] == ["part.rejected"]


def test_what_a_sender_wrote_stays_text(site):
    box, person = site.system.mailbox(domain_whitelist=["other.example"]), site.person()
    mail = mail_with(MARKUP, {f'"{MARKUP}.pdf': pdf()}, sender=f'"{MARKUP}" <billing@vendor.example>')
    mail_id = site.system.receive(mail, box).mail.id
    pages = [person.get(path) for path in ("/", "/attention", f"/mail/{mail_id}", f"/mail/{mail_id}/html")]
    person.post("/decide", data={"decision": "release", "mail": mail_id})
    pages += [person.get("/documents"), person.get(f"/mail/{mail_id}/parts/1"), person.get("/", params={"q": MARKUP})]
    for page in pages:
        assert "&lt;img src=x" in page.text and "<img src=x" not in page.text, page.url


def test_mail_html_keeps_its_look_and_loses_all_that_acts_or_loads(site):
    html = """<meta http-equiv=refresh content="0;url=https://far.example"><link rel=stylesheet href=//far.example/a>
        <style>@import "//far.example/b"</style><script>far.example</script><form action=//far.example><input></form>
        <p style="color:red;background:url(//far.example/c)" onclick="far.example">Total</p><img src=//far.example/d>
        <img src="cid:logo@x.example"><a href="javascript:far.example">a</a><a href="/sign-out">b</a>
        <a href="https://vendor.example/pay">Pay</a>"""
    story = site.system.receive(mail_with("Hi", html=html, logo=picture(size=(40, 40))), site.system.mailbox())
    answer = site.person().get(f"/mail/{story.mail.id}/html")
    assert "far.example" not in answer.text and "sign-out" not in answer.text
    for kept in '<p style="color:red">Total', 'src="data:image/png;base64,', 'href="https://vendor.example/pay"':
        assert kept in answer.text
    assert "sandbox allow-popups" in answer.headers["content-security-policy"]


def test_html_and_svg_files_only_download(site):
    files = {"a.html": b"<!doctype html><html><script>1</script></html>", "Bücher.pdf": pdf()}
    files["c.svg"] = b'<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>'
    story, person = site.system.receive(mail_with("Files", files), site.system.mailbox()), site.person()
    page, book, drawing = (person.get(f"/mail/{story.mail.id}/parts/{n}/content?show=true") for n in (1, 2, 3))
    assert [each.content for each in (page, book, drawing)] == list(files.values())
    assert book.headers["content-disposition"] == "inline; filename=\"B_cher.pdf\"; filename*=UTF-8''B%C3%BCcher.pdf"
    for answer in page, drawing:
        assert answer.headers["content-disposition"].startswith("attachment")
        assert answer.headers["content-type"] == "application/octet-stream"


def test_thumbnails_are_small_and_a_bad_file_gets_a_placeholder(site):
    two_pages = picture("PDF", save_all=True, append_images=[Image.new("RGB", (800, 400))])
    files = {"a.pdf": two_pages, "b.jpg": picture("JPEG", (3000, 4000)), "broken.pdf": pdf()}
    files["huge.png"] = picture("PNG", (12000, 12000), "1")
    story, person = site.system.receive(mail_with("Files", files), site.system.mailbox()), site.person()
    parts = f"/mail/{story.mail.id}/parts"
    for path, size in ("1/picture?page=2", (480, 240)), ("2/picture", (360, 480)):
        assert Image.open(io.BytesIO(person.get(f"{parts}/{path}").content)).size == size
    for position in 3, 4:
        assert person.get(f"{parts}/{position}/picture").url.path == "/static/no-preview.svg"
    assert "Page 1 of 2" in person.get(f"{parts}/1").text


def test_deciding_in_bulk_goes_on_past_a_mail_that_cannot_be_decided(site):
    system, person = site.system, site.person()
    box = system.mailbox(domain_whitelist=["other.example"])
    ids = [system.receive(invoice(f"No {n}", pdf()), box).mail.id for n in range(4)]
    assert "Tick at least one" in person.post("/decide", data={"decision": "release"}).text
    assert "Discarded 1 mail." in person.post("/decide", data={"decision": "discard", "mail": ids[0]}).text
    answer = person.post("/decide", data={"decision": "allow", "mail": ids[:3]})
    assert "Released 2 mails, with 2 documents. 1 mail stayed as before. “No 0” is discarded" in answer.text
    assert [system.story(each).mail.status for each in ids] == ["discarded", "processed", "processed", "processed"]


def test_whitelisting_does_not_release_mail_that_may_be_forged(site):
    box = site.system.mailbox(domain_whitelist=["other.example"])
    mail = site.system.receive(invoice("New bank details", pdf()), box, client_address="").mail
    form = {"decision": "allow", "mail": mail.id, "reviewed": "true"}
    assert "1 mail still held" in site.person().post("/decide", data=form).text
    assert not site.system.documents()


def test_promote_replay_and_void(site):
    system, person, box = site.system, site.person(), site.system.mailbox()
    files = {"a.csv": b"item,price\nPaper,4\nInk,9\n", "b.xml": b'<?xml version="1.0"?><Invoice/>'}
    mail = f"/mail/{system.receive(mail_with('Files', files), box).mail.id}"
    assert "Make this a document" in person.get(mail).text and "Nothing changed" in person.post(f"{mail}/replay").text
    assert "a.csv is now a document" in person.post(f"{mail}/parts/1/promote").text
    system.change(box, types=["xml"])
    assert "with 1 new document." in person.post(f"{mail}/replay").text
    person.post(f"/documents/{system.documents()[0].id}/void", data={"reason": "Not ours"})
    assert len(system.documents()) == 1 and "Not ours" in person.get(mail).text


def test_documents_download_as_a_zip_with_its_index(site):
    box, person, files = site.system.mailbox(), site.person("viewer"), [pdf(), pdf(), pdf()]
    ids = [site.system.receive(invoice("=1+1", file), box).parts[0].document_id for file in files]
    archive = ZipFile(io.BytesIO(person.get("/documents.zip", params={"document": ids[:2]}).content))
    index = list(csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig"))))
    assert [archive.read(row["file"]) for row in index] == files[:2] and index[0]["subject"] == "'=1+1"
    assert len(ZipFile(io.BytesIO(person.get("/documents.zip?tag=ap-bills").content)).namelist()) == 4


def test_mailbox_forms(site):
    person, api, here = site.person(org="acme"), site.program(), "/mailboxes/acme/zurich-office"
    refused = person.post("/mailboxes/new", data={"name": "Zürich Office", "whitelist": "vendor.example, oops"})
    assert refused.status_code == 400 and "vendor.example, oops</textarea>" in refused.text
    assert person.post("/mailboxes/new", data={"name": "Zürich Office", "whitelist": "a.example"}).url.path == here
    assert person.post(f"{here}/whitelist", data={"remove": "a.example"}).status_code == 400
    person.post(f"{here}/whitelist", data={"add": "Billing <ar@b.example>; c.example"})
    rules = {"types": ["pdf", "office"], "largest": "20", "tags": "bills, receipts", "notify": "", "receipts": "true"}
    assert "is not a size" in person.post(f"{here}/rules", data=rules | {"largest": "big"}).text
    person.post(f"{here}/rules", data=rules | {"event_command": "/bin/true", "address": "a@b.example"})
    person.post(f"{here}/state", data={"state": "paused"})
    person.post(f"{here}/rename", data={"new_name": "Basel"})
    box = api.get("/api/v1/mailboxes/acme/basel").json()
    assert (box["address_whitelist"], box["domain_whitelist"]) == (["ar@b.example"], ["a.example", "c.example"])
    assert (box["types"], box["max_file_bytes"], box["tags"]) == (["pdf", "office"], 20 << 20, ["bills", "receipts"])
    assert box["state"] == "paused" and box["receipts"] and box["address"].startswith("acme-basel-")
    assert site.system.cli("mailbox", "show", "acme/basel", "--json").json[0]["event_command"] == []


def test_the_overview_counts_by_day_status_and_organization(each_database):
    system, now = each_database, clock.now()
    box, other = system.mailbox(), system.mailbox("globex/hq")
    for to, days in (box, 0), (box, 0), (box.address_for("unknown"), 0), (box, 2), (box, 9), (other, 0):
        system.receive(invoice("Invoice", pdf()), to, received_at=now - timedelta(days=days))
    with system.stores.database.read() as connection:
        days = mail_by_day(connection, "acme", 3)
    assert list(days.values()) == [{"processed": 1}, {}, {"processed": 2, "held": 1}]
    assert "2 processed, 1 held" in Site(system).person(org="acme").get("/overview").text


def test_odd_mail_has_a_page_too(embedded):
    embedded.configure(max_parts=3)
    box, person = embedded.mailbox(), Site(embedded).person()
    too_many = mail_with("Many", {f"{n}.pdf": pdf() for n in range(5)}, sender='"Vendor (UK), Ltd" <ar@vendor.example>')
    for content, to, expected in (
        (invoice(None, From=None), box, "No document in this mail"),
        (invoice("Lost", pdf()), "nobody@mailchute.test", "No mailbox has this address"),
        (invoice("Tagged", pdf()), box.address_for("unknown"), "File it under"),
        (too_many, box, "Vendor (UK), Ltd</bdi>"),
    ):
        assert expected in person.get(f"/mail/{embedded.receive(content, to, sender='').mail.id}").text
    assert "Unknown sender" in person.get("/attention").text and "(no subject)" in person.get("/").text


def test_the_story_is_told_when_the_raw_mail_is_gone(site):
    mail, person = site.system.receive(invoice("Gone", pdf()), site.system.mailbox()).mail, site.person()
    site.system.stores.raw.objects.delete(mail.raw_key)
    assert "Please find our invoice" in person.get(f"/mail/{mail.id}").text
    assert person.get(f"/mail/{mail.id}/raw").status_code == 404


def test_a_voided_document_and_its_duplicate_say_so(site):
    system, person, box, file = site.system, site.person(), site.system.mailbox(), pdf()
    first, again = (system.receive(invoice(subject, file), box) for subject in ("First", "Again"))
    assert "voided" not in person.get("/").text + person.get(f"/mail/{again.mail.id}").text
    system.decide.void(first.parts[0].document_id)
    assert "<i>voided</i>" in person.get("/").text and "duplicate of a voided document" in person.get("/").text
    page = person.get(f"/mail/{again.mail.id}").text
    assert "The first one was voided" in page and "Make this a document" in page
    person.post(f"/mail/{again.mail.id}/parts/1/promote")
    assert len(system.documents()) == 1 and "duplicate of a voided" not in person.get("/").text


def test_the_status_filter_finds_empty_mail(site):
    box = site.system.mailbox()
    site.system.receive(invoice("With a file", pdf()), box)
    site.system.receive(invoice("Only words"), box)
    page = site.person().get("/?status=empty").text
    assert '"empty" selected>Empty' in page and "Only words" in page and "With a file" not in page

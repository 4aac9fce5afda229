"""`mailchute serve`, as a person meets it in Chromium."""

import re
import smtplib
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from mailchute_console.web.server import listening, serving
from stack.whole import clean_environment
from tests.end_to_end.supplier import SENDER, invoice, pdf
from tests.web.site import mail_with, picture

expect.set_options(timeout=20_000)


@pytest.fixture
def serve(embedded):
    """Gives the SMTP port and the sign-in link that it prints."""
    command = [sys.executable, "-m", "mailchute_console", "serve", "--smtp-port", "0", "--http-port", "0"]
    with subprocess.Popen(command, env=clean_environment() | embedded.variables, stdout=subprocess.PIPE) as process:
        try:
            smtp, _, link = (process.stdout.readline().decode().split()[-1] for _ in range(3))
            yield int(smtp.partition(":")[2]), link
        finally:
            process.terminate()
        assert process.wait(30) == 0


@contextmanager
def signed_in(chromium, link, **options):
    """Also fails on a script error, a breach of the content policy, or a request that leaves the server."""
    with chromium.new_context(**options) as context:
        page, complaints, origin = context.new_page(), [], link.partition("/sign-in")[0]
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(origin) or complaints.append(request.url))
        page.goto(link)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        yield page
        assert not complaints


@pytest.fixture
def origin(site):
    with listening("127.0.0.1", 0) as listener, serving(site.system.stores, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_from_signing_in_to_opening_the_pdf_of_a_released_mail(chromium, serve):
    (smtp_port, link), file = serve, picture("PDF")
    with signed_in(chromium, link, permissions=["clipboard-read", "clipboard-write"]) as page:
        page.get_by_role("link", name="Create a mailbox").click()
        page.locator("[name=org]").fill("Acme")
        page.locator("[name=name]").fill("Head office")
        page.get_by_label("Whitelist").fill("known.example")
        page.get_by_role("button", name="Create mailbox").click()
        page.get_by_role("button", name="Copy the address for ap-bills").click()
        expect(page.get_by_text("Copied")).to_be_visible()
        address = page.evaluate("navigator.clipboard.readText()")

        page.get_by_role("link", name="Inbox", exact=True).click()
        expect(page.get_by_text("Waiting for the first mail")).to_be_visible()
        with smtplib.SMTP("127.0.0.1", smtp_port, "localhost", timeout=20) as smtp:
            smtp.sendmail(SENDER, address, invoice("Invoice 1042", file))
        expect(page.get_by_text("Sender is not on the whitelist")).to_be_visible()  # with no reload

        page.get_by_role("link", name="Needs attention 1").click()
        page.get_by_role("link", name="Invoice 1042").click()
        page.get_by_role("button", name="Release", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("Released 1 mail, with 1 document.")
        page.get_by_role("link", name="invoice.pdf").click()
        expect(page.get_by_alt_text("Page 1 of invoice.pdf")).to_have_js_property("naturalHeight", 1600)
        with page.context.expect_event("response", lambda response: "show=true" in response.url) as opened:
            page.get_by_role("link", name="Open").click()
        assert opened.value.headers["content-type"] == "application/pdf"
        assert page.request.get(opened.value.url).body() == file


def test_by_keyboard(chromium, site, origin):
    box = site.system.mailbox(domain_whitelist=["other.example"])
    html = '<h1>Total</h1><script>document.write("ran")</script><img src="http://localhost:1/seen.png">'
    for subject in "Paper 101", "Freight 202", "Rent 303":
        site.system.receive(mail_with(subject, {"a.pdf": pdf()}, html), box)
    with signed_in(chromium, origin + site.link()) as page:
        page.wait_for_load_state()
        page.keyboard.type("/freig")
        expect(page.locator(".row")).to_have_count(1)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.frame_locator("iframe").locator("body")).to_have_text("Total")
        page.wait_for_load_state()
        page.keyboard.press("u")
        expect(page).to_have_url(re.compile("q=freig"))
        page.goto(f"{origin}/attention")
        page.keyboard.type("jxjjx")
        page.locator("#ticked").get_by_role("button", name="Discard").press("Enter")
        expect(page.locator(".row")).to_have_count(1)
    assert [mail.subject for mail in site.system.mail(status="held")] == ["Freight 202"]


def test_every_page_fits_a_phone(chromium, site, origin):
    long, box = "Unbroken" * 20, site.system.mailbox("acme/" + "long" * 12)
    mail = site.system.receive(mail_with(long, {f"{long}.png": picture()}, sender=f"{long}@vendor.example"), box).mail
    site.system.receive(invoice(long), box.address_for("unknown"))
    paths = "", "attention", "documents", "mailboxes", "mailboxes/new", f"mailboxes/{box.name}", "overview", "access"
    with signed_in(chromium, origin + site.link(), viewport={"width": 360, "height": 740}, color_scheme="dark") as page:
        for path in *paths, "reference", f"mail/{mail.id}", f"mail/{mail.id}/parts/1":
            page.goto(f"{origin}/{path}")
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 26)")
        page.get_by_role("button", name="Switch between light and dark").click()
        page.goto(f"{origin}/documents")
        expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 250)")
        page.get_by_role("button", name="Void Unbroken").click()
        page.get_by_role("button", name="Void document").click()
        expect(page.get_by_text("No documents yet")).to_be_visible()


def test_a_port_that_is_taken_is_a_clear_error(embedded):
    with listening("127.0.0.1", 0) as taken:
        command = [sys.executable, "-m", "mailchute_console", "web", "--http-port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, env=clean_environment() | embedded.variables, capture_output=True, timeout=60)
    assert ended.returncode == 1 and b"--http-port" in ended.stderr and b"Traceback" not in ended.stderr


def test_a_double_click_signs_in(chromium, site, origin):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(origin + site.link())
        slow = {"offline": False, "latency": 600, "downloadThroughput": -1, "uploadThroughput": -1}
        session, posts = context.new_cdp_session(page), []
        session.send("Network.enable")
        session.send("Network.emulateNetworkConditions", slow)
        page.on("request", lambda request: request.method == "POST" and posts.append(request))
        page.evaluate(
            "const button = document.querySelector('button'); button.click(); setTimeout(() => button.click(), 150)"
        )
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        assert len(posts) == 1


def test_a_crowded_row_shows_the_real_domain_which_is_whitelisted_only_once_confirmed(chromium, site, origin):
    domain, box = (
        "vendor.example.accounts-receivable.other.example",
        site.system.mailbox(domain_whitelist=["a.example"]),
    )
    files = {f"statement-of-account-{n}.exe": b"MZ" + bytes([n]) * 200 for n in range(3)}
    site.system.receive(mail_with("Crowded", files, sender=f"billing@{domain}"), box)
    with signed_in(chromium, origin + site.link(), viewport={"width": 1280, "height": 800}) as page:
        for path in "/", "/attention":
            page.goto(origin + path)
            address = page.get_by_title(f"billing@{domain}")
            shown, whole = address.bounding_box(), address.locator("bdi").bounding_box()
            assert whole["x"] < shown["x"] and whole["x"] + whole["width"] <= shown["x"] + shown["width"] + 1
            expect(page.locator(".chip i")).to_have_text(["rejected"] * 2)
            assert page.locator(".chip, .chips").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
        page.get_by_role("link", name="Crowded").click()
        page.get_by_role("button", name="Whitelist the whole domain").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"Whitelist everyone at {domain}?")
        assert domain not in site.system.change(box).whitelist
        page.get_by_role("button", name="Whitelist everyone").click()
        expect(page.get_by_role("status")).to_contain_text(f"now lets in {domain}.")

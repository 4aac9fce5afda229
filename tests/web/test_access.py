"""Nobody gets in without a credential, and no organization sees another."""

import re

import pytest
from sqlalchemy import select

from mailchute.tables.access import credentials
from mailchute_console.web import app as assembly
from mailchute_worker.handoff.by_hand import start_run
from tests.end_to_end.supplier import invoice, pdf
from tests.web.site import ORIGIN, Site

BODIES = {
    "create_mailbox": {"name": "acme/another"},
    "change_mailbox": {"state": "paused"},
    "rename_mailbox": {},
    **{f"{verb}_work_item": {"lease": "any"} for verb in ("renew", "complete", "fail")},
}


@pytest.fixture
def acme(site):
    """One of everything, by the name that it has in a path."""
    system = site.system
    box = system.mailbox("acme/robot", output="work-items", trigger=False, target_command=["/bin/true"])
    story = system.receive(invoice("Secret terms", pdf()), box)
    system.drain()
    return {
        "org": "acme",
        "name": "robot",
        "position": 1,
        "file_name": "invoice.pdf",
        "mail_id": story.mail.id,
        "document_id": story.parts[0].document_id,
        "run_id": start_run(system.stores, box.name).id,
        "item_id": site.program().get("/api/v1/work-items").json()["items"][0]["id"],
        "credential_id": system.cli("token", "create", "--org", "acme", "--json").json[0]["id"],
    }


def operations(site, names):
    for path, methods in site.program().get("/api/v1/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            name = operation["operationId"]
            mail = {"params": {"recipient": "acme/robot"}, "content": invoice("Posted")}
            yield name, method, path.format(**names), mail if name == "post_mail" else {"json": BODIES.get(name)}


def test_every_operation_needs_a_token_and_hides_other_organizations(site, acme):
    stranger, guesser = site.stranger(), site.stranger(Authorization="Bearer mct_wrong")
    foreign, reader = site.program("globex"), site.program("acme", read_only=True)
    walked = list(operations(site, acme))
    assert len(walked) > 25
    for name, method, path, given in walked:
        assert stranger.request(method, path, **given).status_code == 401, name
        assert guesser.request(method, path, **given).status_code == 401, name
        answer = foreign.request(method, path, **given)
        if name in ("list_mail", "list_documents", "list_mailboxes", "list_runs", "list_work_items"):
            assert answer.json()["items"] == [] != reader.get(path).json()["items"], name
        else:
            assert (answer.status_code, answer.json()["error"]) == (404, "not_found"), name
        # That shows the paths to be real. Nothing is converted in this test.
        expected = 403 if method != "get" else 404 if name == "get_document_conversion" else 200
        assert reader.request(method, path, **given).status_code == expected, name


def test_every_page_needs_a_session_and_hides_other_organizations(site, acme):
    stranger, foreign, own = site.stranger(Origin=ORIGIN), site.person(org="globex"), site.person(org="acme")
    form = {"state": "paused", "decision": "discard", "mail": acme["mail_id"], "add": "x.example", "new_name": "x"}
    routes = [route for page in assembly.PAGES for route in page.router.routes if "sign-" not in route.path]
    assert len(routes) > 25
    for route in routes:
        method, path = min(route.methods), route.path.format(**acme)
        assert stranger.request(method, path).status_code == 401, path
        answer = foreign.request(method, path, data=form if method == "POST" else None)
        assert "Secret terms" not in answer.text and "acme-robot" not in answer.text, path
        if "{" in route.path or path == "/decide":
            assert answer.status_code == 404, path
        if method == "GET":
            assert own.get(path).status_code == 200, path
    assert foreign.get("/documents.zip", params={"document": acme["document_id"]}).status_code == 404
    assert foreign.get("/", params={"mailbox": "acme/robot"}).status_code == 404


def test_only_health_is_open(site):
    stranger = site.stranger()
    assert [stranger.get(path).status_code for path in ("/live", "/ready")] == [200, 200]
    assert {stranger.get(path).status_code for path in ("/api/v1/openapi.json", "/reference", "/nowhere")} == {401}


def test_a_token_is_stored_hashed_and_can_be_revoked(each_database):
    made = each_database.cli("token", "create", "--org", "Acme", "--read-only", "--json").json[0]
    client = Site(each_database).stranger(Authorization=f"bearer {made['token']}")
    with each_database.stores.database.read() as connection:
        assert made["token"][4:] not in str(connection.execute(select(credentials)).all())
    listed = each_database.cli("token", "list", "--json").json
    assert [(each["org"], each["read_only"], "token" in each) for each in listed] == [("acme", True, False)]
    assert client.get("/api/v1/mail").status_code == 200
    each_database.cli("token", "revoke", made["id"][:8])
    assert client.get("/api/v1/mail").status_code == 401


def test_an_unset_variable_does_not_make_a_token_for_everyone(embedded):
    assert "not an organization" in embedded.cli("token", "create", "--org", "", code=1).stderr


def test_a_link_survives_scanners_works_once_and_leads_to_the_page_asked_for(each_database):
    site = Site(each_database)
    link = (
        each_database.cli("link", "Payables", "--org", "acme").text.strip().removeprefix(site.system.settings.web_url)
    )
    scanner, person = site.stranger(), site.stranger(Origin=ORIGIN)
    for _ in range(2):
        assert scanner.get(link).status_code == 200
    assert scanner.get("/").status_code == 401
    assert person.get("/attention?status=held").status_code == 401
    assert person.post(link).url == f"{ORIGIN}/attention?status=held"
    assert site.stranger(Origin=ORIGIN).post(link).status_code == 401
    assert person.get(link).url == f"{ORIGIN}/"
    session = person.cookies["mailchute_session"]
    person.post("/sign-out")
    assert site.stranger(Cookie=f"mailchute_session={session}").get("/").status_code == 401


def test_an_expired_link_is_refused_and_a_link_is_no_token_or_session(site):
    assert "no longer works" in site.stranger(Origin=ORIGIN).post(site.link(days=-1)).text
    secret = site.link().rpartition("/")[2]
    assert site.stranger(Authorization=f"Bearer {secret}").get("/api/v1/mail").status_code == 401
    assert site.stranger(Cookie=f"mailchute_session={secret}").get("/").status_code == 401


@pytest.mark.parametrize("wanted", ["//elsewhere.example", "/%5Celsewhere.example", "https://elsewhere.example"])
def test_signing_in_never_leads_to_another_site(site, wanted):
    client = site.stranger(Origin=ORIGIN, Cookie=f"mailchute_return_to={wanted}")
    assert client.post(site.link(), follow_redirects=False).headers["location"] == "/"


def test_the_session_cookie_is_secure_behind_https(embedded):
    embedded.configure(public_url="https://mail.acme.example")
    site = Site(embedded)
    answer = site.stranger(Origin="https://mail.acme.example").post(site.link(), follow_redirects=False)
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(answer.headers.get_list("set-cookie")[0].split("; "))


def test_forms_from_other_sites_are_refused(site):
    site.system.mailbox()
    cookie = f"mailchute_session={site.person().cookies['mailchute_session']}"
    for headers in {}, {"Origin": "null"}, {"Origin": "http://testserver:81"}, {"Sec-Fetch-Site": "same-site"}:
        client = site.stranger(Cookie=cookie, **headers)
        assert client.post("/mailboxes/acme/hq/state", data={"state": "paused"}).status_code == 403
        assert client.patch("/api/v1/mailboxes/acme/hq", json={"state": "paused"}).status_code == 403
        assert client.post(site.link()).status_code == 403
    assert site.program().get("/api/v1/mailboxes/acme/hq").json()["state"] == "active"


def test_roles(site):
    box = site.system.mailbox(domain_whitelist=["other.example"])
    release = {"decision": "release", "mail": site.system.receive(invoice("Held", pdf()), box).mail.id}
    viewer, clerk = site.person("viewer"), site.person("clerk", name="Payables desk")
    assert 'value="release"' not in viewer.get("/attention").text
    assert viewer.post("/decide", data=release).status_code == 403
    assert (
        "Payables desk released it."
        in clerk.post("/decide", data=release, headers={"Referer": "/mail/" + release["mail"]}).text
    )
    assert clerk.post("/mailboxes/acme/hq/state", data={"state": "paused"}).status_code == 403
    assert clerk.post("/mailboxes/new", data={"org": "acme", "name": "x"}).status_code == 403
    for client in clerk, site.program():
        assert client.post("/access/links", data={"name": "Me", "role": "admin"}).status_code == 403


def test_an_administrator_lets_people_into_their_own_organization_only(site):
    admin, guest = site.person(org="acme"), site.stranger(Origin=ORIGIN)
    assert admin.post("/access/links", data={"name": "Audit", "role": "viewer", "org": "globex"}).status_code == 404
    guest.post(
        re.search(r"/sign-in/\w+", admin.post("/access/links", data={"name": "Audit", "role": "viewer"}).text)[0]
    )
    assert re.search(r"mct_\w+", admin.post("/access/tokens", data={"name": "ERP"}).text)
    listed = {each["name"]: each for each in site.system.cli("token", "list", "--all", "--json").json}
    assert {each["org"] for each in listed.values()} == {"acme"} and guest.get("/").status_code == 200
    admin.post(f"/access/{listed['Audit']['id']}/revoke")
    assert guest.get("/").status_code == 401


def test_a_credential_for_an_organization_without_a_mailbox_comes_with_a_warning(embedded):
    embedded.mailbox()
    for command in ["link"], ["token", "create"]:
        assert "acmee has no mailbox" in embedded.cli(*command, "--org", "acmee", "--json").stderr
        assert "no mailbox" not in embedded.cli(*command, "--org", "Acme").stderr
    assert "MAILCHUTE_PUBLIC_URL" in embedded.cli("link", "--help").text

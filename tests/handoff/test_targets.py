import json
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from mailchute.mailboxes.editing import new_secret
from mailchute.settings import Settings
from mailchute_worker.handoff import webhook
from mailchute_worker.handoff.calls import call
from mailchute_worker.handoff.target import ATTEMPTS, LONGEST_WAIT, Target
from mailchute_worker.running.work import TryAgain
from stack.machine import wait_until
from stack.whole import clean_environment
from tests.certificates import serving_tls
from tests.end_to_end.supplier import invoice, pdf
from tests.handoff.targets import Hook, items_of, letter

STARTS_A_CHILD = """
import pathlib, subprocess, sys
child = subprocess.Popen(["sleep", "60"])
pathlib.Path(sys.argv[1]).write_text(str(child.pid))
child.wait()
"""


def post(url, **settings):
    settings = Settings(**{"webhook_private_networks": "127.0.0.1"} | settings)
    call(settings, Target(url, (), new_secret()), "id", ["{}"])


def run(*command, **settings):
    call(Settings(**settings), Target(None, tuple(map(str, command)), ""), "id", ['{"a": 1}'])


def pid_in(path):
    return int(wait_until(lambda: path.exists() and path.read_text(), "the command to start"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_standardwebhooks_verifies_events_which_keep_their_id_on_a_retry(system, hook):
    system.configure(convert=False)
    mailbox, hook.status = system.mailbox(event_url=hook.url), 500
    with system.worker():
        system.accept(invoice("Grüße", pdf()), mailbox)
        hook.wait_for(2)
        hook.status = 200
        wait_until(lambda: not system.tasks("call"), "the event to be taken")
    events = [Webhook(mailbox.event_secret).verify(each.body, each.headers) for each in hook.calls]
    assert events[0] == events[-1]
    assert (events[0]["type"], events[0]["data"]) == (
        "document.created",
        system.cli("documents", "list", "--json").json[0],
    )
    assert {each.headers["webhook-id"] for each in hook.calls} == {events[0]["id"]}
    with pytest.raises(WebhookVerificationError):
        Webhook(mailbox.target_secret).verify(hook.calls[0].body, hook.calls[0].headers)


def test_retries_last_three_days():
    waits = [min(LONGEST_WAIT, Settings().retry_seconds * 2**tried) for tried in range(ATTEMPTS - 1)]
    assert round(sum(waits) / 86400) == 3


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_a_private_address_is_called_only_where_allowed(hook, host):
    url = f"http://{host}:{hook.port}/"
    with pytest.raises(TryAgain, match="MAILCHUTE_WEBHOOK_PRIVATE_NETWORKS"):
        post(url, webhook_private_networks="")
    assert hook.calls == []
    post(url)
    assert hook.calls[0].headers["host"] == f"{host}:{hook.port}"


def test_a_name_is_resolved_once_and_no_proxy_is_used(hook, monkeypatch):
    asked, resolve = [], webhook.socket.getaddrinfo
    monkeypatch.setattr(webhook.socket, "getaddrinfo", lambda *a, **k: asked.append(a[0]) or resolve(*a, **k))
    with closing(Hook()) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        post(f"http://robot:p%40ss@localhost:{hook.port}/ä?key=1")
    assert (asked, proxy.calls) == (["localhost", "127.0.0.1"], [])
    assert (hook.calls[0].path, hook.calls[0].headers["authorization"]) == ("/%C3%A4?key=1", "Basic cm9ib3Q6cEBzcw==")


def test_a_redirect_is_not_followed(hook):
    hook.status = 307
    with pytest.raises(TryAgain, match=r"307\. Redirects"):
        post(hook.url)
    assert len(hook.calls) == 1


def test_the_timeout_covers_an_answer_that_drips(hook):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nx: ")
        for _ in range(200):
            handler.wfile.write(b"y")
            time.sleep(0.02)

    hook.answer = drip
    with pytest.raises(TryAgain, match=r"within 0\.2 s"):
        post(hook.url, webhook_timeout_seconds=0.2)


def test_tls_checks_the_certificate_against_the_name(tmp_path, monkeypatch):
    pem = tmp_path / "own.pem"
    tls = serving_tls(pem, "DNS:localhost")
    monkeypatch.setattr(webhook, "_tls", webhook._tls.__wrapped__)
    with closing(Hook(tls)) as hook:
        with pytest.raises(TryAgain, match="CERTIFICATE_VERIFY_FAILED"):
            post(f"https://localhost:{hook.port}/")
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with pytest.raises(TryAgain, match="mismatch"):
            post(f"https://127.0.0.1:{hook.port}/")
        post(f"https://localhost:{hook.port}/")
    assert len(hook.calls) == 1


def test_a_command_gets_json_but_no_shell_and_no_secrets(tmp_path, monkeypatch):
    for name in "MAILCHUTE_DATABASE_URL", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD":
        monkeypatch.setenv(name, "hunter2")
    script = "import json, os, sys; json.dump([input(), sys.argv[2], dict(os.environ)], open(sys.argv[1], 'w'))"
    run(sys.executable, "-c", script, tmp_path / "seen", "$HOME; *")
    given, argument, environment = json.loads((tmp_path / "seen").read_text())
    assert (given, argument) == ('{"a": 1}', "$HOME; *")
    assert "PATH" in environment
    assert "hunter2" not in environment.values()
    with pytest.raises(TryAgain, match="could not start: No such file"):
        run(tmp_path / "missing")


def test_an_event_goes_to_a_command(system, tmp_path):
    system.receive(letter("nothing attached"), system.mailbox(event_command=("tee", str(tmp_path / "event"))))
    system.drain()
    assert json.loads((tmp_path / "event").read_text())["type"] == "mail.empty"


def test_a_command_past_its_time_ends_with_its_children(tmp_path):
    with pytest.raises(TryAgain, match="MAILCHUTE_COMMAND_TIMEOUT_SECONDS"):
        run(sys.executable, "-S", "-c", STARTS_A_CHILD, tmp_path / "pid", command_timeout_seconds=1)
    wait_until(lambda: has_ended(pid_in(tmp_path / "pid")), "the child to end")


def test_a_command_ends_with_a_killed_worker_and_the_next_worker_takes_its_items_back(system, tmp_path):
    system.configure(lease_seconds=1)
    command = (sys.executable, "-c", STARTS_A_CHILD, str(tmp_path / "pid"))
    system.receive(letter("one"), mailbox := system.mailbox(output="work-items", target_command=command))
    arguments = [sys.executable, "-m", "mailchute_console", "worker"]
    with subprocess.Popen(arguments, env=clean_environment() | system.variables) as worker:
        try:
            child = pid_in(tmp_path / "pid")
        finally:
            worker.kill()
    wait_until(lambda: has_ended(child), "the child to end")
    assert items_of(system)[0].status == "reserved"
    system.change(mailbox, target_command=("true",))
    with system.worker():
        wait_until(lambda: items_of(system)[0].status == "completed", "the item")

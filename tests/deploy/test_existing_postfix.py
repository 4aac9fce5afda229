"""deploy/postfix, added to Debian's own master.cf (which chroots smtpd) on a server that has other domains."""

import json
import re
import shutil
import smtplib
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from mailchute.settings import Settings, load_settings
from mailchute.settings.writing import write_settings
from mailchute_handler.postfix import installed
from mailchute_handler.postfix.drift import drifts
from stack.installation import PIPE_USER, installation_for_pipe_user
from stack.machine import AS_ROOT, IS_ROOT, LOOPBACK, MissingProgram, ScratchFolder, wait_until
from stack.postfix import Postfix
from stack.resident import Resident
from stack.smtp import send
from stack.whole import clean_environment
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256
from tests.stack_fixtures import skipped_if_missing

DEBIAN_MASTER = Path("/usr/share/postfix/master.cf.dist")
THEIR_MAIN = """
compatibility_level = 3.6
maillog_file = /dev/stdout
myhostname = mail.example.com
mydestination =
alias_maps =
mynetworks = 127.0.0.9
smtpd_peername_lookup = no
virtual_transport = discard:theirs
"""


class Server:
    def __init__(self, deploy, cleanup):
        self.postfix, scratch = Postfix(), ScratchFolder("existing")
        cleanup.callback(scratch.remove)
        cleanup.callback(self.postfix.remove)
        self._installation = installation_for_pipe_user(scratch.path / "venv")
        self.config, self.pipe = scratch.path / "config.toml", scratch.path / "mailchute-pipe"
        sockets, data = self.postfix.folder / "queue/mailchute", scratch.path / "data"
        for folder in sockets, data:
            subprocess.run([*AS_ROOT, "install", "-d", "-m2750", "-o", PIPE_USER, "-g", "postfix", folder], check=True)
        chosen = Settings(
            domain="in.example.com", data_dir=data, socket_dir=sockets, pipe_user=PIPE_USER, convert=False
        )
        write_settings(chosen, self.config)
        self.config.chmod(0o644)
        self.set_pipe_command("from mailchute_handler.pipe import main; main()")
        self._add_the_lines(deploy)
        self._user = PIPE_USER if IS_ROOT else None
        handler = Resident("handler", self._installation.command("--config", self.config, "handler"), self._user or "")
        self.address = json.loads(self.cli("mailbox", "create", "acme/invoices", "--json"))["address"]
        cleanup.enter_context(handler)
        self.postfix.start()

    def _add_the_lines(self, deploy):
        main, master = ((deploy / "postfix" / name).read_text() for name in ("main.cf", "master.cf"))
        main = main.replace("#virtual_mailbox_maps = ", "virtual_mailbox_maps = inline:{ sales@example.com=sales }, ")
        main = main.replace("virtual_mailbox_domains = ", "virtual_mailbox_domains = example.com, ")
        master = (
            master.replace("/opt/mailchute/bin/mailchute-pipe", str(self.pipe))
            .replace("/var/spool/postfix", str(self.postfix.folder / "queue"))
            .replace("/etc/mailchute/config.toml", str(self.config))
            .replace("user=mailchute", f"user={PIPE_USER}")
        )
        theirs = DEBIAN_MASTER.read_text().replace("\nsmtp      inet", f"\n{LOOPBACK}:{self.postfix.port} inet")
        (self.postfix.config_dir / "main.cf").write_text(THEIR_MAIN + main)
        (self.postfix.config_dir / "master.cf").write_text(theirs + master)
        shutil.copy(deploy.parent / "postfix/defer_failures", self.postfix.config_dir)
        self.postfix.make_private()

    def set_pipe_command(self, code):
        self.pipe.write_text(f"#!{self._installation.python}\n{code}\n")
        self.pipe.chmod(0o755)

    def cli(self, *arguments):
        command = self._installation.command("--config", self.config, *arguments)
        return subprocess.check_output(
            command, user=self._user, cwd="/", env=clean_environment(), text=True, timeout=60
        )

    def send(self, recipient, file=None):
        with self.postfix.connect() as smtp:
            return send(smtp, invoice("for an existing Postfix", file), SENDER, recipient)

    def outcome_of(self, queue_id):
        def logged():
            return [line for line in self.postfix.log.splitlines() if queue_id in line and "status=" in line]

        return wait_until(logged, "a delivery attempt")[-1]


@pytest.fixture(scope="module")
def server(deploy):
    with ExitStack() as cleanup:
        with skipped_if_missing():
            if not DEBIAN_MASTER.exists():
                raise MissingProgram("Debian's Postfix is not installed.")
            server = Server(deploy, cleanup)
        yield server


def test_mail_for_a_mailbox_becomes_a_document(server):
    file = pdf()
    assert "status=sent" in server.outcome_of(server.send(server.address, file))
    server.cli("worker", "--drain")
    assert sha256(file) in server.cli("documents", "list", "--json")


def test_doctor_agrees_with_the_lines(server):
    postfix = installed.Postfix(server.postfix.config_dir)
    assert list(drifts(postfix, load_settings(server.config, {}))) == []


def test_other_mail_goes_where_it_went(server):
    assert "status=sent (theirs)" in server.outcome_of(server.send("sales@example.com"))


@pytest.mark.parametrize(
    "recipient", ["nobody@in.example.com", "nobody@example.com", "a@sub.in.example.com", "a@elsewhere.example"]
)
def test_unknown_addresses_and_relaying_are_refused(server, recipient):
    with pytest.raises(smtplib.SMTPResponseException, match=r"No such address|User unknown|Relay access denied"):
        server.send(recipient)


def test_a_crash_defers_the_mail_and_shows_no_traceback(server):
    server.set_pipe_command("raise RuntimeError('private detail')")
    try:
        outcome = server.outcome_of(server.send(server.address, pdf()))
    finally:
        server.set_pipe_command("from mailchute_handler.pipe import main; main()")
    assert "status=deferred" in outcome
    assert "private detail" not in outcome
    server.postfix.wait_until_empty()


def test_switching_to_lmtp_as_doctor_says(server):
    postfix, pipe_route = installed.Postfix(server.postfix.config_dir), "inline:{ in.example.com=mailchute: }"
    settings = load_settings(server.config, {"MAILCHUTE_TRANSPORT": "lmtp"})
    [drift] = drifts(postfix, settings)
    assert drift.wanted == "inline:{ in.example.com=mailchute-lmtp:unix:mailchute/lmtp.sock }"
    server.postfix.set(transport_maps=drift.wanted)
    server.postfix.restart()
    try:
        assert list(drifts(postfix, settings)) == []
        queue_id = server.send(server.address, pdf())
        assert re.search(r"lmtp\.sock.*status=sent", server.outcome_of(queue_id))
        server.cli("worker", "--drain")
        [mail] = server.cli("mail", "list", queue_id, "--json").splitlines()
        assert f'"client_address": "{LOOPBACK}"' in server.cli("mail", "show", json.loads(mail)["id"], "--json")
    finally:
        server.postfix.set(transport_maps=pipe_route)
        server.postfix.restart()

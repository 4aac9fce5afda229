"""Runs the real commands on an embedded store in .demo, which starts empty each time."""

import json
import os
import re
import shlex
import shutil
import smtplib
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from demo.mails import WHITELIST, morning_post

FOLDER = Path(".demo")
CONFIG = FOLDER / "config.toml"
MAILCHUTE = [sys.executable, "-m", "mailchute_console", "--config", str(CONFIG)]
# Variables would win over the config file, and could point the demo at real services.
VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith(("MAILCHUTE_", "EMAIL_DOC_"))}
VARIABLES["MAILCHUTE_DNS_SERVERS"] = "127.0.0.1:1"  # the demo asks the network nothing


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(mode=0o700)
    CONFIG.write_text(f"data_dir = {json.dumps(str(FOLDER.absolute()), ensure_ascii=False)}\n", "utf-8")
    _show("mailbox", "create", "acme/hq", "--whitelist", WHITELIST)
    _send_the_post(_ask("mailbox", "show", "acme/hq")[0]["address"].replace("@", "+ap-bills@"))
    _ask("worker", "--drain")
    _show("mail", "list")
    _show("documents", "list")
    _show("mail", "show", _ask("mail", "list", "--text", "find 20417")[0]["id"][:10])
    _say_what_to_try(_ask("mail", "list", "--status", "held")[0]["id"][:10])


def _send_the_post(address: str) -> None:
    click.secho(f"\nSuppliers mail {address} over SMTP:", bold=True)
    with _serving() as port, smtplib.SMTP("127.0.0.1", port, "supplier.example", timeout=30) as smtp:
        for post in morning_post(address):
            smtp.sendmail(post.sender, address, post.message.as_bytes())
            click.echo(f"  - {post.story}")


@contextmanager
def _serving() -> Iterator[int]:
    command = [*MAILCHUTE, "serve", "--smtp-port", "0", "--http-port", "0"]
    quiet = VARIABLES | {"MAILCHUTE_LOG_LEVEL": "error"}
    with subprocess.Popen(command, env=quiet, stdout=subprocess.PIPE, text=True) as server:
        try:
            ports = (int(found[1]) for line in server.stdout or () if (found := re.search(r"SMTP.*:(\d+)", line)))
            yield next(ports, 0) or sys.exit("`mailchute serve` did not start.")
        finally:
            server.terminate()
            server.communicate()


def _say_what_to_try(held: str) -> None:
    click.secho("\nWhat to try next:", bold=True)
    click.echo(f"  source .venv/bin/activate && export MAILCHUTE_CONFIG={shlex.quote(str(CONFIG.absolute()))}")
    for command, why in (
        (f"mail show {held}", "why the stranger's mail is held"),
        ("import your.eml --to acme/hq", "one of your own mails"),
        ("documents export invoices", "the files, with a CSV index"),
    ):
        click.echo(f"  mailchute {command:<32}# {why}")
    click.secho("\nOpen this inbox in your browser, with the link that this prints:", bold=True)
    click.echo(f"  .venv/bin/mailchute --config {CONFIG} serve")


def _show(*arguments: str) -> None:
    click.secho(f"\n$ mailchute {shlex.join(arguments)}", bold=True)
    subprocess.run([*MAILCHUTE, *arguments], env=VARIABLES, check=True)


def _ask(*arguments: str) -> list[dict[str, str]]:
    command = [*MAILCHUTE, *arguments] + ["--json"] * (arguments[0] != "worker")
    answer = subprocess.check_output(command, env=VARIABLES | {"MAILCHUTE_LOG_LEVEL": "error"})
    return [json.loads(line) for line in answer.splitlines()]


main()

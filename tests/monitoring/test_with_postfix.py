"""`doctor` and `status` on a machine that has the Postfix role."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mailchute_handler.postfix.drift import drifts
from mailchute_handler.postfix.installed import Postfix
from stack.machine import AS_ROOT, IS_ROOT, wait_until
from tests.end_to_end.supplier import SENDER, invoice, pdf

CHECKOUT = Path(__file__).parents[2]


def failures(stack):
    done = stack.cli("doctor", "--json", check=False)
    failed = [each for each in map(json.loads, done.stdout.splitlines()) if each["status"] == "failed"]
    assert done.returncode == bool(failed), done.stderr
    return [f"{each['check']}: {each['detail']}" for each in failed]


def test_the_stack_is_healthy(stack):
    assert failures(stack) == []


def test_each_harmful_edit_is_named_and_a_harmless_one_is_not(stack):
    master_cf = stack.postfix.config_dir / "master.cf"
    master_cf.write_text(master_cf.read_text().replace("flags=X", "flags=FR").replace("pipe_script.py", "gone.py"))
    stack.postfix.set(maximal_queue_lifetime="5d", smtpd_relay_restrictions="permit", smtpd_banner="$myhostname hi")
    try:
        found = failures(stack)
    finally:
        stack.configure()
    expected = ["maximal_queue_lifetime has '5d'", "smtpd_relay_restrictions", "'flags=FR'", "gone.py does not exist"]
    assert len(found) == 4 and all(words in failure for words, failure in zip(expected, found, strict=True))


def test_the_snippets_for_a_shared_postfix_pass(stack, tmp_path):
    shutil.copytree(CHECKOUT / "deploy/postfix", tmp_path, dirs_exist_ok=True)
    changes = {"pipe_user": "mailchute", "socket_dir": Path("/var/spool/postfix/mailchute")}
    assert list(drifts(Postfix(tmp_path), stack.settings.model_copy(update=changes))) == []


def test_with_everything_frozen_and_the_socket_folder_closed_doctor_ends_and_has_a_fix_for_each(stack):
    subprocess.run([*AS_ROOT, "chmod", "g-rx", stack.socket_dir], check=True)
    for process in stack.processes:
        process.freeze()
    try:
        done = stack.cli("doctor", check=False)
    finally:
        subprocess.run([*AS_ROOT, "chmod", "g+rx", stack.socket_dir], check=True)
    lines = done.stdout.decode().splitlines()
    failed = {line[9:26].strip(): lines[at + 1] for at, line in enumerate(lines) if line.startswith("failed")}
    stores = ["database", "raw store", "document store", "rabbitmq", "redis"]
    assert list(failed) == [*stores, "postfix", "handler", "postfix access"]
    assert all("Fix:" in line for line in failed.values())
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(not IS_ROOT, reason="postqueue shows a private Postfix only to root")
def test_status_shows_deferred_mail_while_the_database_is_down(stack):
    address = stack.create_mailbox("acme/deferred")
    stack.s3.kill()
    queue_id = stack.send(invoice("waits", pdf()), SENDER, address)
    wait_until(lambda: [mail for mail in stack.postfix.queue() if mail["queue_name"] == "deferred"], "a deferral")
    stack.postgres.stop()
    done = stack.cli("status", "--json", check=False)
    status = json.loads(done.stdout)
    assert (done.returncode, status["held"], status["postfix"]["deferred"]) == (1, None, 1)
    assert status["unavailable"][0].startswith("PostgreSQL")
    (mail,) = status["postfix"]["oldest"]
    assert (mail["queue_id"], mail["sender"]) == (queue_id, SENDER)
    assert 0 <= mail["age_seconds"] < 170 and "S3" in mail["reason"]
    assert queue_id.encode() in stack.cli("status", check=False).stdout

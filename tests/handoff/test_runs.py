import subprocess
import sys

import pytest
from standardwebhooks import Webhook

from mailchute.errors import NotFound
from mailchute.queries.runs import get_run
from mailchute_worker.handoff import running
from mailchute_worker.handoff.by_hand import retry_run, start_run
from mailchute_worker.handoff.run_queue import ATTEMPTS_IN_LINE
from stack.machine import wait_until
from stack.whole import clean_environment
from tests.handoff.targets import ROWS, TABLE, Hook, letter, runs_of, statuses


def wait_for_runs(system, *expected):
    wait_until(lambda: statuses(system) == list(expected), f"runs that are {expected}")


def burst_behind_a_running_run(system, hook, mailbox, count):
    """Two workers, and a target that is slow until all the mail is in."""
    hook.gate.clear()
    with system.worker(), system.worker():
        system.receive(letter("0"), mailbox)
        hook.wait_for(1)
        for number in range(1, count):
            system.receive(letter(str(number)), mailbox)
        wait_until(lambda: not system.tasks("hand_on"), "the mail to be handed on")
        assert (statuses(system), len(hook.calls)) == (["running", "queued"], 1)
        hook.gate.set()
        wait_until(lambda: set(statuses(system)) == {"succeeded"}, "all runs")


def test_a_mail_starts_a_signed_run_as_the_owner(system, hook):
    mailbox = system.mailbox(output="inbox", target_url=hook.url, owner="ap-team")
    system.accept(letter("Grüße", ("a.csv", TABLE)), mailbox)
    system.drain()

    [call], [run] = hook.calls, system.cli("runs", "list", "--json").json
    body = Webhook(mailbox.target_secret).verify(call.body, call.headers)
    [row] = body.pop("rows")
    assert body == {"id": run["id"], "mailbox": "acme/hq", "owner": "ap-team", "trigger": "mail"}
    assert (row["subject"], row["attachments"][0]["rows"]) == ("Grüße", ROWS)
    assert (run["status"], run["attempts"], run["mail_ids"]) == ("succeeded", 1, [row["id"]])
    assert "succeeded" in system.cli("runs", "show", run["id"][:6]).text
    assert "succeeded" in system.cli("runs", "list", "acme/hq").text


def test_fifty_mails_at_a_slow_target_give_two_runs(both, hook):
    burst_behind_a_running_run(both, hook, both.mailbox(output="inbox", target_url=hook.url), 50)
    assert [call.subjects for call in hook.calls] == [["0"], [str(number) for number in range(49, -1, -1)]]


def test_where_more_pile_up_than_fit_further_runs_follow(both, hook):
    burst_behind_a_running_run(both, hook, both.mailbox(output="inbox", target_url=hook.url, max_emails=3), 8)
    assert ["".join(call.subjects) for call in hook.calls] == ["0", "321", "654", "765"]


def test_held_mail_is_in_no_run_until_released_and_then_in_one_however_old(system, hook):
    mailbox = system.mailbox(output="inbox", target_url=hook.url, max_emails=2)
    held = system.receive(letter("held"), mailbox.address_for("unknown")).mail
    for subject in "ab":
        system.receive(letter(subject), mailbox)
    system.drain()
    system.cli("mail", "release", held.id)
    system.drain()
    system.cli("mail", "release", held.id, code=None)
    system.drain()
    assert [call.subjects for call in hook.calls] == [["b", "a"], ["b", "held"]]


def test_a_worker_killed_during_a_run_loses_none(on_postgres, hook):
    system = on_postgres
    system.configure(webhook_private_networks="127.0.0.1", lease_seconds=1)
    mailbox = system.mailbox(output="inbox", target_url=hook.url)
    system.receive(letter("first"), mailbox)
    hook.gate.clear()
    command = [sys.executable, "-m", "mailchute_console", "worker"]
    with subprocess.Popen(command, env=clean_environment() | system.variables) as worker:
        try:
            hook.wait_for(1)
            system.receive(letter("second"), mailbox)
        finally:
            worker.kill()
    hook.gate.set()
    with system.worker():
        wait_for_runs(system, "succeeded", "succeeded")
    assert [call.subjects for call in hook.calls] == [["first"], ["first"], ["second", "first"]]
    assert hook.calls[0].headers["webhook-id"] == hook.calls[1].headers["webhook-id"]


def test_a_slow_target_delays_no_other_mailbox(system, hook):
    slow = Hook()
    slow.gate.clear()
    with system.worker():
        for number in range(6):
            mailbox = system.mailbox(f"acme/slow{number}", output="inbox", target_url=slow.url, event_url=slow.url)
            system.receive(letter("slow", ("a.bin", b"\0")), mailbox)
        slow.wait_for(12)
        system.receive(letter("quick"), system.mailbox(output="inbox", target_url=hook.url))
        wait_for_runs(system, *["running"] * 6, "succeeded")
        slow.close()


def test_a_retrying_run_keeps_its_place_and_can_be_hurried(system, hook):
    system.configure(retry_seconds=600)
    mailbox, hook.status = system.mailbox(output="inbox", target_url=hook.url), 503
    for subject in "abc":
        system.receive(letter(subject), mailbox)
        system.drain()
    first, _ = runs_of(system)
    assert (statuses(system), first.error) == (["retrying", "queued"], "The webhook answered 503.")

    hook.status = 204
    system.cli("runs", "retry", first.id)
    system.drain()
    assert ["".join(call.subjects) for call in hook.calls] == ["a", "a", "cba"]
    assert "not failed" in system.cli("runs", "retry", first.id, code=1).stderr


def test_a_run_that_keeps_failing_lets_the_next_by_then_fails_and_can_be_retried(both, hook, monkeypatch):
    monkeypatch.setattr(running, "ATTEMPTS", ATTEMPTS_IN_LINE + 3)
    both.configure(retry_seconds=0.001)
    mailbox, answer = both.mailbox(output="inbox", target_url=hook.url, max_emails=1), hook.answer

    def refuse_the_bad_mail(handler):
        hook.status = 500 if hook.calls[-1].subjects == ["bad"] else 200
        answer(handler)

    hook.answer = refuse_the_bad_mail
    for subject in "bad", "good":
        both.receive(letter(subject), mailbox)
    with both.worker():
        wait_for_runs(both, "failed", "succeeded")
        assert [call.subjects for call in hook.calls].index(["good"]) == ATTEMPTS_IN_LINE
        hook.answer, hook.status = answer, 200
        retry_run(both.stores.database, runs_of(both)[0].id)
        wait_for_runs(both, "succeeded", "succeeded")
    assert hook.calls[-1].body == hook.calls[0].body


def test_runs_start_by_hand_on_a_paused_mailbox_and_for_a_past_mail(both, hook):
    mailbox = both.mailbox(output="inbox", target_url=hook.url, trigger=False)
    ids = [both.receive(letter(subject), mailbox).mail.id for subject in "abc"]
    both.cli("mailbox", "pause", mailbox.name)
    twice = [both.cli("runs", "start", mailbox.name, "--json").json[0]["id"] for _ in range(2)]
    both.cli("runs", "start", mailbox.name, "--mail", ids[1][:8])
    both.drain()
    assert twice[0] == twice[1]
    assert [(call.json["trigger"], "".join(call.subjects)) for call in hook.calls] == [
        ("manual", "cba"),
        ("manual", "ba"),
    ]


def test_a_start_that_cannot_work_says_why(system, hook):
    system.mailbox("acme/plain")
    other = system.receive(letter("other"), system.mailbox("acme/idle", output="inbox")).mail
    mailbox = system.mailbox(output="inbox", target_url=hook.url)
    held = system.receive(letter("held"), mailbox.address_for("unknown")).mail
    system.drain()
    assert "--output inbox" in system.cli("runs", "start", "acme/plain", code=1).stderr
    assert "no target" in system.cli("runs", "start", "acme/idle", code=1).stderr
    assert "is held" in system.cli("runs", "start", "acme/hq", "--mail", held.id, code=1).stderr
    assert "no mail" in system.cli("runs", "start", "acme/hq", "--mail", other.id, code=1).stderr
    assert statuses(system) == []


def test_another_organization_finds_no_run(system, hook):
    run = start_run(system.stores, system.mailbox(output="inbox", target_url=hook.url).name, "acme")
    with pytest.raises(NotFound):
        start_run(system.stores, "acme/hq", "rival")
    with pytest.raises(NotFound):
        retry_run(system.stores.database, run.id, "rival")
    with pytest.raises(NotFound), system.stores.database.read() as connection:
        get_run(connection, run.id, "rival")


def test_a_start_by_hand_joins_the_run_that_waits(system, hook):
    system.configure(retry_seconds=600)
    mailbox, hook.status = system.mailbox(output="inbox", target_url=hook.url), 503
    for subject in "ab":
        system.receive(letter(subject), mailbox)
        system.drain()
    assert start_run(system.stores, mailbox.name).id == runs_of(system)[1].id
    assert statuses(system) == ["retrying", "queued"]


def test_a_webhook_that_is_gone_is_not_tried_again(system, hook):
    system.configure(convert=False)
    hook.status = 410
    system.receive(
        letter("a", ("a.csv", TABLE)), system.mailbox(output="inbox", target_url=hook.url, event_url=hook.url)
    )
    system.drain()
    assert (statuses(system), len(hook.calls), system.tasks("run"), system.tasks("call")) == (["failed"], 2, [], [])
    assert "410" in runs_of(system)[0].error

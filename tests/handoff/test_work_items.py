import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mailchute.errors import BadInput, NotFound
from mailchute.queries.work_items import work_item_file
from mailchute_worker.handoff.export import export_items
from mailchute_worker.handoff.leasing import LeaseLost, complete_item, fail_item, renew_item, reserve_item
from mailchute_worker.processing import Cause, Occasion
from stack.machine import wait_until
from tests.end_to_end.supplier import pdf, sha256
from tests.handoff.targets import TABLE, items_of, letter, runs_of, statuses

ROBOT = (sys.executable, str(Path(__file__).with_name("robot.py")))


def filled(system, *mails, **rules):
    system.configure(convert=False)
    mailbox = system.mailbox(output="work-items", **rules)
    for mail in mails:
        system.receive(mail, mailbox)
    system.drain()
    return mailbox


def test_robocorps_client_reads_parsed_and_failed_items_and_their_files(system, tmp_path):
    system.configure(max_parts=10)
    file = pdf()
    parsed = letter("parsed", ("inv.pdf", file), text="Grüße", html="<p>Grüße</p>", Reply_To="ar@vendor.example")
    large = letter("large", ("inv.pdf", file), text="word " * 30_000)
    unreadable = letter("unreadable", *[("a.csv", TABLE)] * 11)
    filled(system, parsed, large, unreadable)
    assert "Wrote 3" in system.cli("work-items", "export", "acme/hq", tmp_path / "in").text
    variables = {"RC_WORKITEM_ADAPTER": "FileAdapter", "RC_WORKITEM_INPUT_PATH": str(tmp_path / "in/work-items.json")}
    subprocess.run([*ROBOT, "seen.json"], env=os.environ | variables, cwd=tmp_path, check=True, timeout=60)

    one, two, three = json.loads((tmp_path / "seen.json").read_text())
    assert (one["from"], one["date"], one["errors"]) == ("billing@vendor.example", "2024-01-15T10:30:00+00:00", [])
    assert (one["text"].strip(), one["html"].strip()) == ("Grüße", "<p>Grüße</p>")
    assert (one["files"]["inv.pdf"], one["files"]["__raw_mail"]) == (sha256(file), sha256(parsed))
    assert two["errors"][0].startswith("Payload too large, 150")
    assert two["errors"][0].endswith(" bytes, maximum size: 100000")
    assert two["files"] == {"inv.pdf": sha256(file), "__raw_mail": sha256(large)}
    assert (three["subject"], three["files"]) == ("unreadable", {"__raw_mail": sha256(unreadable)})
    assert "MAILCHUTE_MAX_PARTS" in three["errors"][0]
    written = json.loads((tmp_path / "in/work-items.json").read_text())
    assert written[0]["payload"]["email"]["replyTo"] == {"address": "ar@vendor.example", "name": ""}
    assert written[1]["errors"] == written[1]["payload"]["errors"]


def test_with_parsing_off_the_payload_is_the_mail(both):
    filled(both, mail := letter("raw"), b"Subject: bytes\r\n\r\n\x00\xff\r\n", parse_mail=False)
    first, second = items_of(both)
    assert (first.kind, first.payload) == ("raw", {"rawEmail": mail.decode()})
    assert work_item_file(both.stores, second, "__raw_mail").endswith(b"\x00\xff\r\n")


def test_file_names_are_safe_unique_and_not_the_reserved_ones(system, tmp_path):
    long = "é" * 125 + ".txt"
    names = ["../up.txt", "__raw_mail", "__MAIL.html", "a.txt", "A.TXT", "a (2).txt", "C:x.txt", "nul.txt", long, long]
    filled(system, letter("names", *[(name, f"file {place}".encode()) for place, name in enumerate(names)]))
    export_items(system.stores, "acme/hq", tmp_path / "out")
    [item] = json.loads((tmp_path / "out/work-items.json").read_text())
    assert list(item["files"])[:8] == [
        *("up.txt", "__raw_mail (2)", "__MAIL (2).html", "a.txt", "A (2).TXT", "a (2) (2).txt", "C_x.txt", "_nul.txt")
    ]
    contents = [(tmp_path / "out" / path).read_bytes() for path in item["files"].values()]
    assert contents[:-1] == [f"file {place}".encode() for place in range(len(names))]


def test_a_consumer_on_the_command_line(system, tmp_path):
    filled(system, letter("one", ("a.csv", TABLE)), letter("two"))
    export = ("work-items", "export", "acme/hq", tmp_path / "out", "--json")
    assert system.cli(*export).json[0]["count"] == 2
    one, two = (system.cli("work-items", "reserve", "acme/hq", "--json").json[0] for _ in range(2))
    assert system.cli("work-items", "reserve", "acme/hq", "--json").json == []
    assert system.cli("work-items", "file", one["id"][:8], "a.csv").stdout == TABLE
    assert "It has: a.csv" in system.cli("work-items", "file", one["id"], "../a", code=1).stderr
    assert "not held" in system.cli("work-items", "complete", one["id"], "--lease", two["lease"], code=1).stderr
    system.cli("work-items", "renew", one["id"], "--lease", one["lease"], "--seconds", 5)
    system.cli("work-items", "complete", one["id"], "--lease", one["lease"])
    system.cli("work-items", "fail", two["id"], "--lease", two["lease"], "--error", "No order number")
    [failed] = system.cli("work-items", "list", "acme/hq", "--status", "failed", "--json").json
    assert (failed["subject"], failed["error"], "lease" in failed) == ("two", "No order number", False)
    assert "completed" in system.cli("work-items", "show", one["id"]).text
    assert system.cli(*export).json == [{"count": 0, "path": None}]
    assert not (tmp_path / "out/work-items.json").exists()


def test_no_two_consumers_hold_the_same_item(both):
    filled(both, *(letter(str(number)) for number in range(20)))
    with ThreadPoolExecutor(8) as pool:
        reserved = list(pool.map(lambda _: reserve_item(both.stores.database, "acme/hq"), range(30)))
    assert sorted(each.item.id for each in reserved if each) == sorted(item.id for item in items_of(both))


def test_a_dead_consumers_item_returns_and_its_lease_is_void(both):
    filled(both, letter("one"))
    database = both.stores.database
    dead = reserve_item(database, "acme/hq", seconds=0.05)
    wait_until(lambda: items_of(both)[0].status == "waiting", "the lease to run out")
    second = reserve_item(database, "acme/hq", item_id=dead.item.id)
    for late in complete_item, fail_item, renew_item:
        with pytest.raises(LeaseLost):
            late(database, dead.item.id, dead.lease)
    assert fail_item(database, second.item.id, second.lease, retry=True).status == "waiting"
    third = reserve_item(database, "acme/hq")
    assert [complete_item(database, third.item.id, third.lease).attempts for _ in range(2)] == [3, 3]
    with pytest.raises(LeaseLost):
        fail_item(database, third.item.id, third.lease)
    with pytest.raises(BadInput, match="lease lasts"):
        reserve_item(database, "acme/hq", seconds=float("nan"))


def test_another_organization_finds_no_item(system, tmp_path):
    filled(system, letter("one"))
    system.mailbox("rival/hq", output="work-items")
    database = system.stores.database
    held = reserve_item(database, "acme/hq", "acme")
    for attempt in (
        lambda: reserve_item(database, "acme/hq", "rival"),
        lambda: reserve_item(database, "rival/hq", "rival", item_id=held.item.id),
        lambda: complete_item(database, held.item.id, held.lease, "rival"),
        lambda: export_items(system.stores, "acme/hq", tmp_path, "rival"),
    ):
        with pytest.raises(NotFound):
            attempt()


def test_items_wait_while_the_trigger_is_off_and_a_webhook_gets_their_ids(system, hook):
    mailbox = filled(system, letter("early"), target_url=hook.url, trigger=False)
    assert hook.calls == []
    system.change(mailbox, trigger=True)
    system.receive(letter("late"), mailbox)
    system.drain()
    system.cli("runs", "start", "acme/hq")
    system.drain()
    early, late = items_of(system)
    assert [call.json["work_item_ids"] for call in hook.calls] == [[late.id], [early.id, late.id]]
    assert (early.status, late.status) == ("waiting", "waiting")


def test_a_command_consumes_its_items_and_a_past_mail_can_run_again(system, tmp_path):
    seen = tmp_path / "seen.json"
    filled(system, letter("one", ("a.csv", TABLE)), target_command=(*ROBOT, str(seen)))
    [item] = items_of(system)
    assert (item.status, json.loads(seen.read_text())[0]["files"]["a.csv"]) == ("completed", sha256(TABLE))
    assert "No work item waits" in system.cli("runs", "start", "acme/hq", code=1).stderr
    seen.unlink()
    system.cli("runs", "start", "acme/hq", "--mail", item.mail_id)
    system.drain()
    assert (statuses(system), seen.exists(), len(items_of(system))) == (["succeeded"] * 2, True, 1)


def test_the_items_of_a_failing_command_wait_again(system):
    system.configure(retry_seconds=600)
    filled(system, letter("one"), target_command=("false",))
    assert "status 1" in runs_of(system)[0].error
    assert (statuses(system), items_of(system)[0].status) == (["retrying"], "waiting")


def test_a_failed_item_is_made_anew_when_a_replay_processes_its_mail(both):
    both.configure(max_parts=2)
    filled(both, letter("many", *[("a.csv", TABLE)] * 3))
    [failed] = items_of(both)
    complete_item(both.stores.database, failed.id, reserve_item(both.stores.database, "acme/hq").lease)
    both.configure(max_parts=100)
    for _ in range(2):
        both.processor.process(both.stores.raw.get(both.mail()[0].raw_key), Occasion(Cause.REPLAY))
        both.drain()
    [item] = items_of(both)
    assert (failed.kind, item.id, item.kind, item.status, len(item.attached)) == (
        "failed",
        failed.id,
        "parsed",
        "waiting",
        3,
    )


def test_a_40_mb_mail_works_with_the_limit_raised(system, hook):
    system.configure(max_mail_bytes=45 << 20)
    mail = letter("big", ("big.bin", file := os.urandom(30 << 20)))
    assert len(mail) > 40 << 20
    system.accept(mail, system.mailbox(output="work-items"))
    system.accept(mail, system.mailbox("acme/inbox", output="inbox", target_url=hook.url))
    system.drain()
    [item] = items_of(system)
    assert (item.kind, sha256(work_item_file(system.stores, item, "big.bin"))) == ("parsed", sha256(file))
    assert hook.calls[0].json["rows"][0]["attachments"][0]["size"] == len(file)


def test_a_bad_item_is_tried_again_alone(system, tmp_path):
    system.configure(convert=False, retry_seconds=600)
    script = 'cat >> "$0"; ! grep -q poison "$RC_WORKITEM_INPUT_PATH"'
    command = ("sh", "-c", script, str(tmp_path / "calls"))
    filled(system, letter("one"), letter("poison"), letter("two"), target_command=command, trigger=False)
    system.cli("runs", "start", "acme/hq")
    for _ in range(3):
        system.drain()
        system.cli("runs", "retry", runs_of(system)[0].id)
    one, bad, two = (item.id for item in items_of(system))
    calls = [sorted(json.loads(line)["work_item_ids"]) for line in (tmp_path / "calls").read_text().splitlines()]
    assert calls == [sorted([one, bad, two]), [one], [bad], [two], [bad]]
    assert [item.status for item in items_of(system)] == ["completed", "waiting", "completed"]


def test_an_attached_mail_with_no_document_is_a_file(system):
    bare = letter("bare", text="Order 7")
    full, nested = letter("full", ("a.csv", TABLE)), letter("nested", ("inner.eml", bare))
    filled(system, letter("forwards", ("bare.eml", bare), ("full.eml", full), ("nested.eml", nested)))
    [item] = items_of(system)
    assert list(item.attached) == ["bare.eml", "a.csv", "nested.eml"]
    assert work_item_file(system.stores, item, "bare.eml") == bare


@pytest.mark.parametrize(
    "meta", ["<meta charset={}>", '<META http-equiv="Content-Type" content="text/html; charset={}">']
)
def test_the_html_file_says_that_it_is_utf_8(system, meta):
    filled(system, letter("html", html=meta.format("iso-8859-1") + "Grüße, charset=x"))
    html = work_item_file(system.stores, items_of(system)[0], "__mail.html")
    assert html.decode().strip() == meta.format("utf-8") + "Grüße, charset=x"

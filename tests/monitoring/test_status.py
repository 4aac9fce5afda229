"""`status`, and the health port that tells the same to machines."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mailchute_worker.running.work import Work
from stack.machine import LOOPBACK, reserve_port, url_answers, wait_until
from tests.end_to_end.supplier import invoice, pdf
from tests.running.working import worker


@pytest.fixture
def busy(each_way, tmp_path):
    """One held mail, and two that no worker has taken."""
    each_way.configure(postfix_config_dir=tmp_path, health_port=reserve_port())
    mailbox = each_way.mailbox(domain_whitelist=["elsewhere.example"])
    each_way.receive(invoice("held", pdf()), mailbox)
    for subject in ("one", "two"):
        each_way.accept(invoice(subject, pdf()), mailbox)
    return each_way


def ask(system, path):
    url = f"http://{LOOPBACK}:{system.settings.health_port}"
    wait_until(lambda: url_answers(f"{url}/live"), "the health port")
    return httpx.get(url + path, timeout=30, trust_env=False)


def scrape(system):
    families = text_string_to_metric_families(ask(system, "/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def idle_worker(system):
    return worker(system, Work("unused", print))


def test_status_counts_and_gauges_agree(busy):
    (status,) = busy.cli("status", "--json").json
    assert (status["held"], status["failed"], status["postfix"], status["unavailable"]) == (1, 0, None, [])
    waiting = {each["kind"]: each["waiting"] for each in status["backlog"]}
    assert (waiting["mailchute.mail"], waiting["publish"]) == (2, 1)
    assert "mailchute.mail 2 0" in " ".join(busy.cli("status").text.split())
    with idle_worker(busy):
        gauges = scrape(busy)
        assert ask(busy, "/ready").status_code == 200
    assert {kind: gauges["mailchute_backlog", kind] for kind in waiting} == waiting
    assert (gauges["mailchute_held_mails",], gauges["mailchute_failed_mails",]) == (1, 0)
    assert gauges["mailchute_backlog", "unused"] == gauges["mailchute_oldest_waiting_seconds", "unused"] == 0


@pytest.mark.parametrize("each_way", ["on_services"], indirect=True)
def test_a_frozen_database_hides_only_its_own_part(busy, postgres):
    with idle_worker(busy):
        assert scrape(busy)["mailchute_store_up", "database"] == 1
        postgres.freeze()
        try:
            with ThreadPoolExecutor() as meanwhile:
                asked = meanwhile.submit(scrape, busy), meanwhile.submit(ask, busy, "/ready")
                result, gauges, ready = busy.cli("status", "--json", code=1), *(each.result() for each in asked)
        finally:
            postgres.thaw()
    assert (result.json[0]["held"], result.json[0]["waiting"]) == (None, 2)
    assert "PostgreSQL is unavailable" in result.stderr
    assert (gauges["mailchute_store_up", "database"], gauges["mailchute_store_up", "rabbitmq"]) == (0, 1)
    assert not [name for name, *_ in gauges if name in ("mailchute_held_mails", "mailchute_backlog")]
    assert ready.status_code == 503

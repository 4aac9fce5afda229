from datetime import timedelta

from sqlalchemy import update

from mailchute import clock
from mailchute.queries.status import Attention, attention, backlog, oldest_waiting
from mailchute.tables.tasks import tasks
from mailchute.tasks import Leases, Task
from mailchute_worker.processing import Cause, Occasion
from tests.end_to_end.supplier import invoice, pdf
from tests.running.working import add


def by_kind(system, org=None):
    return {each.kind: each for each in backlog(system.stores, org)}


def test_held_failed_and_empty_mail_is_counted_for_each_organization(each_database):
    system = each_database
    acme, other = system.mailbox("acme/hq"), system.mailbox("other/hq", domain_whitelist=["elsewhere.example"])
    system.receive(invoice("fine", pdf()), acme)
    system.receive(invoice("empty"), acme)
    system.receive(invoice("held", pdf()), other)
    system.decide.discard(system.receive(invoice("discarded", pdf()), other).mail.id)
    system.accept(invoice("failed", pdf()), acme)
    copy = system.stores.raw.get(system.tasks("mailchute.mail")[0].payload["key"])
    system.processor.process(copy, Occasion(Cause.ARRIVAL, gave_up="it crashed"))
    with system.stores.database.read() as connection:
        assert attention(connection) == Attention(held=1, failed=1, empty=1)
        assert attention(connection, "acme") == Attention(held=0, failed=1, empty=1)
        assert attention(connection, "other") == Attention(held=1, failed=0, empty=0)


def test_tasks_are_waiting_running_or_scheduled(each_database):
    system, leases = each_database, Leases(each_database.stores.database, "worker", 60)
    add(system, Task("call", "failing"))
    leases.postpone(leases.claim("call", 1), 600, "the target said 503", counts=True)
    add(system, Task("call", "running"))
    leases.claim("call", 1)
    add(system, Task("call", "due"))
    add(system, Task("call", "planned"), Task("notice", "planned"), delay=600)
    call, notice = by_kind(system)["call"], by_kind(system)["notice"]
    assert (call.waiting, call.running, call.scheduled, call.last_error) == (2, 1, 1, "the target said 503")
    assert (notice.waiting, notice.scheduled, notice.oldest) == (0, 1, None)


def test_a_retried_task_has_waited_since_it_was_made_and_a_planned_one_since_it_came_due(each_database):
    system, now = each_database, clock.now()
    add(system, Task("retried", "a", attempts=1), Task("planned", "a"))
    with system.stores.database.write() as connection:
        connection.execute(update(tasks).values(created_at=now - timedelta(hours=2), due_at=now - timedelta(hours=1)))
    assert [by_kind(system)[kind].oldest_seconds // 3600 for kind in ("retried", "planned")] == [2, 1]
    assert oldest_waiting(backlog(system.stores)).kind == "retried"


def test_an_organization_sees_only_its_own_tasks_and_errors(each_database):
    system, leases = each_database, Leases(each_database.stores.database, "worker", 60)
    acme, other = system.mailbox("acme/hq"), system.mailbox("other/hq")
    add(system, Task("call", "theirs", lane=f"call {other.id}"))
    leases.postpone(leases.claim("call", 1), 600, "other.example is down", counts=True)
    add(system, Task("call", "ours", lane=f"call {acme.id}"), Task("tell", acme.id))
    add(system, Task("receipt", "a", {"mail_id": system.receive(invoice("fine", pdf()), acme).mail.id}))
    system.accept(invoice("not read yet", pdf()), acme)
    ours = by_kind(system, "acme")
    assert {kind: (each.waiting, each.last_error) for kind, each in ours.items()} == {
        "call": (1, None),
        "publish": (1, None),
        "receipt": (1, None),
        "tell": (1, None),
    }
    assert list(by_kind(system, "other")) == ["call"]


def test_a_queues_jobs_count_alike_in_the_broker_and_in_the_table(each_way):
    each_way.accept(invoice("new", pdf()), each_way.mailbox())
    add(each_way, Task("mailchute.mail", "moved to the table"))
    assert by_kind(each_way)["mailchute.mail"].waiting == 2

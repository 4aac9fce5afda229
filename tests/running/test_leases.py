import threading
import time
from concurrent.futures import ThreadPoolExecutor

from mailchute.tasks import Leases, Task
from tests.running.working import add


def leases(system, holder, seconds=60):
    return Leases(system.stores.database, holder, seconds)


def test_the_attempt_is_counted_before_the_work_and_nobody_else_gets_the_task(each_database):
    add(each_database, Task("job", "a", {"n": 1}))
    assert leases(each_database, "one").claim("job", 5) == [Task("job", "a", {"n": 1}, attempts=1)]
    add(each_database, Task("job", "a", {"n": 2}))
    assert leases(each_database, "two").claim("job", 5) == []
    assert [(row.attempts, row.payload) for row in each_database.tasks("job")] == [(1, {"n": 1})]


def test_only_what_is_due_is_claimed_oldest_first(each_database):
    for name in "bac":
        add(each_database, Task("job", name))
    add(each_database, Task("later", "a"), delay=60)
    ours = leases(each_database, "one")
    assert ours.due_kinds(["job", "later", "none"]) == ["job"]
    assert [task.name for task in ours.claim("job", 2) + ours.claim("later", 2)] == ["b", "a"]


def test_a_holder_whose_lease_ran_out_can_no_longer_touch_the_task(each_database):
    add(each_database, Task("job", "a"))
    frozen = leases(each_database, "frozen", seconds=0)
    held = frozen.claim("job", 1)
    assert leases(each_database, "next").claim("job", 1)[0].attempts == 2
    before = each_database.tasks("job")
    frozen.renew([held[0].id])
    frozen.postpone(held, 0, "late", counts=False)
    frozen.finish(held)
    assert each_database.tasks("job") == before


def test_a_renewed_lease_holds(each_database):
    add(each_database, Task("job", "a"))
    (task,) = leases(each_database, "one", seconds=0).claim("job", 1)
    leases(each_database, "one").renew([task.id])
    assert leases(each_database, "two").claim("job", 1) == []


def test_a_lane_is_passed_over_while_held_and_a_dead_holders_task_goes_first(each_database):
    for name, lane in ("a1", "a"), ("a2", "a"), ("b1", "b"):
        add(each_database, Task("job", name, lane=lane))
    leases(each_database, "dead", seconds=0).claim("job", 1)
    living = leases(each_database, "living")
    held = living.claim("job", 1) + living.claim("job", 1) + living.claim("job", 1)
    assert sorted(task.name for task in held) == ["a1", "b1"]
    living.finish(held)
    assert [task.name for task in living.claim("job", 1)] == ["a2"]


def race(system, batch, do):
    def work(holder):
        ours = leases(system, holder)
        while system.tasks("job"):
            if held := ours.claim("job", batch):
                do(held)
                ours.finish(held)

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, "1234"))


def test_racing_workers_do_each_task_once(each_database):
    add(each_database, *(Task("job", f"{number:03}") for number in range(150)))
    batches = []
    race(each_database, 4, batches.append)
    assert sorted(task.name for batch in batches for task in batch) == [f"{number:03}" for number in range(150)]
    assert max(map(len, batches)) == 4


def test_racing_workers_never_share_a_lane(each_database):
    add(each_database, *(Task("job", str(number), lane="ab"[number % 2]) for number in range(40)))
    lanes, done = {"a": threading.Lock(), "b": threading.Lock()}, []

    def do(held):
        done.append(was_free := lanes[held[0].lane].acquire(blocking=False))
        time.sleep(0.002)
        if was_free:
            lanes[held[0].lane].release()

    race(each_database, 1, do)
    assert done == [True] * 40

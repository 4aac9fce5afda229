import threading
import time

import pytest

from mailchute.errors import Unavailable
from mailchute.tasks import Task
from mailchute_worker.running.work import Later, TryAgain, Work, attempt, one_by_one
from tests.running.working import add, drain, wait_until, worker


def failing_with(*errors):
    """Work that raises these in turn and then succeeds, with the attempts that it saw and what it gave up."""
    attempts, given_up, rest = [], [], iter(errors)

    def perform(task):
        attempts.append(task.attempts)
        if error := next(rest, None):
            raise error

    work = Work("job", one_by_one(perform), attempts=3, give_up=lambda task, error: given_up.append(error))
    return work, attempts, given_up


@pytest.mark.parametrize(
    ("errors", "expected", "last_error"),
    [
        ([TryAgain("down")] * 2, [1, 2, 3], []),
        ([TryAgain("down")] * 9, [1, 2, 3], ["down"]),
        ([KeyError("a subject")] * 9, [1, 2, 3], ["KeyError"]),
        ([Unavailable("S3", "down"), Later(0)] * 2, [1] * 5, []),
    ],
)
def test_failures_cost_attempts_and_outages_do_not(embedded, errors, expected, last_error):
    work, attempts, given_up = failing_with(*errors)
    add(embedded, Task("job", "a"))
    with worker(embedded, work):
        wait_until(lambda: not embedded.tasks("job"))
    assert (attempts, given_up) == (expected, last_error)


def test_a_task_whose_attempts_all_ended_in_a_crash_is_given_up_untried(embedded):
    work, attempts, given_up = failing_with()
    add(embedded, Task("job", "a", attempts=3))
    drain(embedded, work)
    assert (attempts, given_up) == ([], ["the worker stopped during each"])


def test_waits_double_up_to_the_longest():
    work = Work("job", lambda tasks: 1 / 0, longest_wait=30)
    waits = [attempt(work, [Task("job", "a", attempts=tried)], 5).seconds for tried in (1, 2, 3, 4, 5000)]
    assert waits == [5, 10, 20, 30, 30]


def test_a_slow_task_keeps_its_lease_and_holds_no_other_kind_up(each_database):
    each_database.configure(lease_seconds=1.5)
    started, go_on = [], threading.Event()
    slow, quick = Work("slow", lambda tasks: (started.append(1), go_on.wait(60))), Work("quick", lambda tasks: None)
    add(each_database, Task("slow", "a"))
    with worker(each_database, slow, quick), worker(each_database, slow, quick):
        wait_until(lambda: started)
        first_end = each_database.tasks("slow")[0].due_at
        add(each_database, Task("quick", "a"))
        wait_until(lambda: not each_database.tasks("quick"))
        wait_until(lambda: (each_database.tasks("slow")[0].due_at - first_end).total_seconds() > 1.5)
        go_on.set()
    assert started == [1]


def test_work_that_ends_while_the_database_is_down_is_neither_repeated_nor_charged(on_postgres, postgres):
    on_postgres.configure(lease_seconds=0.3)
    seen, is_down = [], threading.Event()

    def perform(task):
        seen.append((task.name, task.attempts))
        if not is_down.is_set() and is_down.wait(60) and task.name == "needs it":
            on_postgres.stores.database.check()

    add(on_postgres, Task("job", "finishes"), Task("job", "needs it"))
    with worker(on_postgres, Work("job", one_by_one(perform), threads=3)):
        wait_until(lambda: len(seen) == 2)
        postgres.stop()
        is_down.set()
        time.sleep(0.4)  # past the lease
        postgres.start()
        wait_until(lambda: not on_postgres.tasks("job"))
    assert sorted(seen) == [("finishes", 1), ("needs it", 1), ("needs it", 1)]


def test_a_stopping_worker_finishes_what_it_began_and_begins_nothing(embedded):
    begun = []
    work = Work("job", lambda tasks: (begun.append(tasks[0].name), time.sleep(0.1), stopping.wait(60), time.sleep(0.1)))
    add(embedded, Task("job", "first"))
    add(embedded, Task("job", "second"))
    with worker(embedded, work) as stopping:
        wait_until(lambda: begun)
    assert begun == ["first"]
    assert [(row.id, row.attempts, row.holder) for row in embedded.tasks("job")] == [("job:second", 0, None)]


def test_draining_does_what_follows_too_and_leaves_what_is_not_due(each_database):
    done = []
    add(each_database, Task("first", "a"))
    add(each_database, Task("second", "tomorrow"), delay=86400)
    first = Work("first", lambda tasks: add(each_database, Task("second", "follows")))
    drain(each_database, first, Work("second", one_by_one(lambda task: done.append(task.name))))
    assert done == ["follows"]


def test_draining_ends_with_an_outage_and_keeps_the_task(embedded):
    add(embedded, Task("job", "a"))
    with pytest.raises(Unavailable, match="S3"):
        drain(embedded, failing_with(*[Unavailable("S3", "down")] * 99)[0])
    assert [(row.attempts, row.last_error) for row in embedded.tasks("job")] == [(0, "S3 is unavailable: down")]

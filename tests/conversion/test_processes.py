import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mailchute.errors import Unavailable
from mailchute.settings import Settings
from mailchute_worker.conversion import Converter
from tests.conversion import samples

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory limit and the lifeline need Linux")

TABLE = b"a,b\n1,2\n", "a.csv", "text/plain"
ROWS = [{"a": "1", "b": "2"}]
LONG_TABLE = b"a,b\n" + b"10,20\n" * 1_000_000, "a.csv", "text/plain"


@pytest.fixture
def start():
    """Gives a converter, and a function that lists the processes that it has started."""
    before, converters = set(psutil.Process().children()), []

    def start(**settings):
        converters.append(Converter(Settings(**settings)))
        return converters[-1], lambda: list(set(psutil.Process().children()) - before)

    yield start
    for converter in converters:
        converter.close()


def warm(converter, children):
    assert converter.convert(*TABLE).rows == ROWS
    (child,) = children()
    return child


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupted(converter, child, interrupt):
    """Converts a long file, and interrupts once the child is at work on it."""
    idle = child.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        conversion = pool.submit(converter.convert, *LONG_TABLE)
        wait_until(lambda: child.memory_info().rss > idle + (20 << 20))
        interrupt()
        return conversion.result()


def test_a_child_starts_on_need_stays_warm_and_gets_little(start, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    converter, children = start(convert_processes=2)
    assert converter.convert(samples.png(), "a.png", "image/png").error
    assert children() == []
    child = warm(converter, children)
    assert warm(converter, children) == child
    assert child.nice() == min(os.nice(0) + 10, 19)
    assert "hunter2" not in child.environ().values()
    assert not [region for region in child.memory_maps() if "docling" in region.path or "numpy" in region.path]


def test_threads_share_the_processes_and_get_their_own_answers(start):
    converter, children = start(convert_processes=2)
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda n: converter.convert(b"a,b\n%d,x" % n, "a.csv", "text/csv").rows, range(60))
    assert list(results) == [[{"a": str(n), "b": "x"}] for n in range(60)]
    assert len(children()) == 2
    assert not any(map(is_dead, children()))  # although the threads that started them are gone


@pytest.mark.parametrize("file", [TABLE, LONG_TABLE], ids=["waiting for the answer", "sending the file"])
def test_a_hanging_child_gives_an_error_and_is_replaced(start, file):
    converter, children = start(convert_timeout_seconds=1.5)
    child = warm(converter, children)
    child.send_signal(signal.SIGSTOP)
    assert "longer than 1.5 s" in converter.convert(*file).error
    assert warm(converter, children) != child


def test_a_file_over_the_memory_limit_gives_an_error(start):
    converter, children = start(convert_memory_bytes=100 << 20)
    child = warm(converter, children)
    assert "MAILCHUTE_CONVERT_MEMORY_BYTES from 100 MiB" in converter.convert(*LONG_TABLE).error
    assert warm(converter, children) != child


def test_a_crash_is_the_files_fault_unless_the_child_was_idle(start):
    converter, children = start()
    child = warm(converter, children)
    child.kill()
    wait_until(lambda: is_dead(child))
    child = warm(converter, children)
    assert "crashed" in interrupted(converter, child, child.kill).error


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_being_stopped_is_not_the_files_fault(start, stop):
    converter, children = start()
    child = warm(converter, children)
    with pytest.raises(Unavailable, match=stop.name):
        interrupted(converter, child, lambda: child.send_signal(stop))


def test_closing_is_not_the_files_fault(start):
    converter, children = start()
    with pytest.raises(Unavailable, match="closed"):
        interrupted(converter, warm(converter, children), converter.close)
    with pytest.raises(Unavailable, match="closed"):
        converter.convert(*TABLE)
    assert children() == []


def test_failing_to_start_is_not_the_files_fault(start, monkeypatch, tmp_path):
    with pytest.raises(Unavailable, match="could not start"):
        start(convert_memory_bytes=1 << 20)[0].convert(*TABLE)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with pytest.raises(Unavailable, match="No such file"):
        start()[0].convert(*TABLE)


def test_even_a_hanging_child_goes_with_a_killed_parent():
    program = f"""
import sys
from mailchute.settings import Settings
from mailchute_worker.conversion import Converter
converter = Converter(Settings())
converter.convert(*{TABLE!r})
print("docling" in sys.modules, flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"False\n"
        (child,) = psutil.Process(parent.pid).children()
        child.send_signal(signal.SIGSTOP)
        parent.kill()
    wait_until(lambda: is_dead(child))

import subprocess
import sys

SIGNAL_TO_ANOTHER_THREAD = """
import signal, threading
from mailchute_console.context import stop_on_signals

stopping = stop_on_signals()
threading.Timer(0.2, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
stopping.wait()
"""


def test_a_process_stops_whichever_thread_gets_the_signal():
    """The kernel may choose any thread, as it does for a process that was just thawed."""
    assert subprocess.run([sys.executable, "-c", SIGNAL_TO_ANOTHER_THREAD], timeout=20).returncode == 0

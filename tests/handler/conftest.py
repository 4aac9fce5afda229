import shutil
import tempfile
import threading
from pathlib import Path

import pytest

from mailchute_handler.resident import run_handler
from stack.machine import wait_until


@pytest.fixture
def socket_dir():
    folder = Path(tempfile.mkdtemp())  # pytest's own folders are too long for a socket's path
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def handler(embedded, socket_dir):
    """The embedded system, with a resident handler."""
    embedded.configure(socket_dir=socket_dir)
    stopping = threading.Event()
    thread = threading.Thread(target=run_handler, args=(embedded.stores, stopping), daemon=True)
    thread.start()
    wait_until((socket_dir / "lookup.sock").exists, "the handler")
    yield embedded
    stopping.set()
    thread.join(10)

"""The fault runs rest on these: a frozen service is silent, and no service outlives its owner."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from stack.installation import CHECKOUT
from stack.machine import LOOPBACK, wait_until

OWNER = """
import json, sys
from stack.postgres import Postgres

with Postgres() as postgres:
    postgres.freeze()
    print(json.dumps([postgres.pids, str(postgres.folder)]), flush=True)
    sys.stdin.read()
"""


def test_a_frozen_service_answers_only_when_thawed(redis_server, redis_url):
    redis_server.freeze()
    with socket.create_connection((LOOPBACK, redis_server.port), timeout=0.3) as connection:
        connection.sendall(b"PING\r\n")
        with pytest.raises(TimeoutError):
            connection.recv(100)
        redis_server.thaw()
        connection.settimeout(30)
        assert connection.recv(100)


@pytest.mark.usefixtures("postgres")  # for its skip
def test_a_killed_owner_leaves_no_process_and_no_folder():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=CHECKOUT, **pipes) as owner:
        pids, folder = json.loads(owner.stdout.readline())
        assert len(pids) > 1
        owner.kill()
    wait_until(lambda: not any(map(psutil.pid_exists, pids)), "the processes to end")
    wait_until(lambda: not Path(folder).exists(), "the folder to go")

import sys
from pathlib import Path

import pytest

from stack.machine import find_program
from tests.stack_fixtures import skipped_if_missing


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def program():
    def find(name):
        with skipped_if_missing():
            return find_program(name, Path(sys.prefix, "deploy", "bin"))  # where scripts/lib.sh puts them

    return find

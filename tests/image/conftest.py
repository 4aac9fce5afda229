from contextlib import ExitStack

import pytest

from stack.machine import LOOPBACK, reserve_port
from tests.image.container import IMAGE

# scripts/test-image builds the image, and names it.
collect_ignore_glob = [] if IMAGE else ["test_*.py"]


@pytest.fixture
def own():
    """Removes a container after the test."""
    with ExitStack() as cleanup:
        yield lambda container: cleanup.callback(container.remove) and container


@pytest.fixture(scope="module")
def variables(services):
    """New stores in the private services."""
    settings = services.create_stores() | {
        "domain": "in.example",
        "trusted_relays": "127.0.0.0/8",
        "dns_servers": f"{LOOPBACK}:{reserve_port()}",  # nothing answers there
    }
    return settings.pop("aws") | {f"MAILCHUTE_{key.upper()}": value for key, value in settings.items()}

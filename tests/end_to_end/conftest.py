import pytest

from tests.end_to_end.supplier import Mailbox


@pytest.fixture(scope="module")
def mailbox(module_stack):
    return Mailbox(module_stack)

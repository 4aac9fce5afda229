"""Holds `mailchute inspect` to the collections of test mail in ../shared/mail, where a checkout has them beside it."""

import subprocess
import sys
from pathlib import Path

import pytest

MAIL = Path(__file__).parents[3] / "shared" / "mail"


@pytest.mark.skipif(not MAIL.is_dir(), reason="no ../shared/mail beside the checkout")
@pytest.mark.parametrize("collection", ["cases", "public"])
def test_collection(collection):
    command = [sys.executable, MAIL / "check", MAIL / collection, Path(sys.executable).with_name("mailchute")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr

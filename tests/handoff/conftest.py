from contextlib import closing

import pytest

from mailchute_worker.conversion.process import ConverterProcess
from tests.handoff.targets import Hook


@pytest.fixture
def hook():
    with closing(Hook()) as hook:
        yield hook


@pytest.fixture
def system(embedded):
    embedded.configure(webhook_private_networks="127.0.0.1", convert=True)
    return embedded


@pytest.fixture
def both(each_database):
    each_database.configure(webhook_private_networks="127.0.0.1", convert=True)
    return each_database


@pytest.fixture
def converted(monkeypatch):
    """The bytes of each file that reaches a real converter process."""
    seen, convert = [], ConverterProcess.convert

    def noting(process, reader, file_format, content):
        seen.append(content)
        return convert(process, reader, file_format, content)

    monkeypatch.setattr(ConverterProcess, "convert", noting)
    return seen

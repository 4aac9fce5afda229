"""Looks for stored mail that has no record."""

from mailchute_worker.processing import Processor
from mailchute_worker.running.work import Work


def sweep_work(processor: Processor) -> list[Work]:
    return []

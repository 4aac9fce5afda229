"""Hands mail on: conversion, inbox runs, work items, and calls to targets.

Commands, pages and the API call `by_hand` for runs, and `leasing` and `export` for work items.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from mailchute.stores import Stores

if TYPE_CHECKING:
    from mailchute_worker.running.work import Work


def handoff_work(stores: Stores, cleanup: ExitStack) -> list[Work]:
    # Imported here, so that a command which only reserves an item does not load the mail reader.
    from mailchute_worker.handoff.arrivals import arrival_work
    from mailchute_worker.handoff.calls import call_work
    from mailchute_worker.handoff.converting import conversion_work
    from mailchute_worker.handoff.running import run_work

    converting = conversion_work(stores, cleanup) if stores.settings.convert else []
    return [*converting, arrival_work(stores), run_work(stores), call_work(stores)]

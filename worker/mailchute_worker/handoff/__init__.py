"""Hands mail on: conversion, inbox runs, work items, and calls to targets.

What commands, pages and the API call. `org=None` is every organization, another's id or mailbox is `NotFound`, ids
may be shortened, and records have `as_json()`. Lists are pages for `queries.listing.every`.

    mailchute.queries.conversions
        get_conversion(connection, document_id, org) -> StoredConversion | None      None until it is converted
    mailchute.queries.inbox
        inbox_rows(stores, mailbox_name, org, limit=None) -> Iterator[dict]
    mailchute.queries.runs
        list_runs(connection, Filter, limit, before=None, status=RunStatus) -> list[Run]
        get_run(connection, run_id, org) -> Run
    mailchute.queries.work_items
        list_work_items(connection, Filter, limit, before=None, status=ItemStatus) -> list[WorkItem]
        get_work_item(connection, item_id, org) -> WorkItem
        work_item_file(stores, item, name) -> bytes                                  a name from `item.files`
    .by_hand
        start_run(stores, mailbox_name, org, mail_id=None) -> Run
        retry_run(database, run_id, org) -> Run
    .leasing
        reserve_item(database, mailbox_name, org, seconds=600, item_id=None) -> Reservation | None
        renew_item(database, item_id, lease, org, seconds=600) -> WorkItem
        complete_item(database, item_id, lease, org) -> WorkItem                     LeaseLost is a BadInput
        fail_item(database, item_id, lease, org, error="", retry=False) -> WorkItem
    .export
        export_items(stores, mailbox_name, folder, org) -> int                       how many were written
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

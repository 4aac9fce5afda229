"""Inbox rows, runs and work items."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from mailchute.errors import BadInput
from mailchute.file_types import UNKNOWN
from mailchute.queries import inbox, runs, work_items
from mailchute.queries.listing import Filter
from mailchute.vocabulary import Output
from mailchute_console.web.api import shapes
from mailchute_console.web.api.shapes import Input, Json
from mailchute_console.web.files import file_response
from mailchute_console.web.listing import PAGE, Cursor, DocumentFilter, Limit, one_page
from mailchute_console.web.visit import MailboxName, ThisVisit
from mailchute_worker.handoff import by_hand, leasing

_inbox, _runs, _items = APIRouter(tags=["Inbox rows"]), APIRouter(tags=["Runs"]), APIRouter(tags=["Work items"])


class NewRun(Input):
    mail_id: str | None = Field(default=None, description="Run for this past mail.")


class Reserve(Input):
    seconds: float = Field(default=leasing.LEASE_SECONDS, description="How long the lease lasts.")


class Held(Input):
    lease: str = Field(description="As reserving gave it.")


class Renew(Held, Reserve):
    pass


class Fail(Held):
    error: str = ""
    retry: bool = Field(default=False, description="Let the item wait for the next consumer.")


@_inbox.get("/mailboxes/{org}/{name}/inbox", response_model=shapes.Page[shapes.InboxRow])
def list_inbox_rows(
    visit: ThisVisit, full_name: MailboxName, limit: Annotated[int | None, Query(ge=1)] = None
) -> Response:
    """The newest processed mail, at most the mailbox's `max_emails`, on one page."""
    rows = inbox.inbox_rows(visit.stores, full_name, visit.org, limit)
    return StreamingResponse(_row_by_row(rows), media_type="application/json")


def _row_by_row(rows: Iterator[Json]) -> Iterator[str]:
    """Each may hold megabytes of converted text."""
    yield '{"items": ['
    yield from ("," * bool(index) + json.dumps(row) for index, row in enumerate(rows))
    yield '], "next_cursor": null}'


@_runs.get("/runs", response_model=shapes.Page[shapes.Run])
def list_runs(
    visit: ThisVisit, mailbox: str = "", status: runs.RunStatus | None = None, cursor: Cursor = "", limit: Limit = PAGE
) -> Json:
    """Newest first."""
    found, more = one_page(visit, partial(runs.list_runs, status=status), Filter(visit.org, mailbox), cursor, limit)
    return shapes.page([run.as_json() for run in found], more)


@_runs.post("/mailboxes/{org}/{name}/runs", status_code=202, response_model=shapes.Run)
def start_run(visit: ThisVisit, full_name: MailboxName, new: NewRun | None = None) -> Json:
    """Queues a run of the mailbox's target."""
    return by_hand.start_run(visit.stores, full_name, visit.org, new.mail_id if new else None).as_json()


@_runs.get("/runs/{run_id}", response_model=shapes.Run)
def get_run(visit: ThisVisit, run_id: str) -> Json:
    with visit.stores.database.read() as connection:
        return runs.get_run(connection, run_id, visit.org).as_json()


@_runs.post("/runs/{run_id}/retry", status_code=202, response_model=shapes.Run)
def retry_run(visit: ThisVisit, run_id: str) -> Json:
    """Tries a failed run again, under the same id."""
    return by_hand.retry_run(visit.stores.database, run_id, visit.org).as_json()


@_items.get("/work-items", response_model=shapes.Page[shapes.WorkItem])
def list_work_items(
    visit: ThisVisit,
    wanted: DocumentFilter,
    status: work_items.ItemStatus | None = None,
    cursor: Cursor = "",
    limit: Limit = PAGE,
) -> Json:
    """Newest first."""
    found, more = one_page(visit, partial(work_items.list_work_items, status=status), wanted, cursor, limit)
    return shapes.page([item.as_json() for item in found], more)


@_items.post(
    "/mailboxes/{org}/{name}/work-items/reserve",
    response_model=shapes.Reservation,
    responses={204: {"description": "No item waits."}},
)
def reserve_work_item(visit: ThisVisit, full_name: MailboxName, how: Reserve | None = None) -> Json | Response:
    """Lends the oldest waiting item, or answers 204. When the lease runs out, the item waits again."""
    reservation = leasing.reserve_item(visit.stores.database, full_name, visit.org, (how or Reserve()).seconds)
    if reservation is None and (mailbox := visit.mailboxes.get(full_name)).output is not Output.WORK_ITEMS:
        raise BadInput(f"{mailbox.name} makes no work items: its `output` is {mailbox.output}, not work-items.")
    return reservation.as_json() if reservation else Response(status_code=204)


@_items.get("/work-items/{item_id}", response_model=shapes.WorkItem)
def get_work_item(visit: ThisVisit, item_id: str) -> Json:
    with visit.stores.database.read() as connection:
        return work_items.get_work_item(connection, item_id, visit.org).as_json()


@_items.get("/work-items/{item_id}/files/{file_name}", response_class=Response, responses=shapes.BYTES)
def get_work_item_file(visit: ThisVisit, item_id: str, file_name: str) -> Response:
    """One of the item's `files`."""
    with visit.stores.database.read() as connection:
        item = work_items.get_work_item(connection, item_id, visit.org)
    return file_response(work_items.work_item_file(visit.stores, item, file_name), file_name, UNKNOWN)


@_items.post("/work-items/{item_id}/renew", response_model=shapes.WorkItem)
def renew_work_item(visit: ThisVisit, item_id: str, held: Renew) -> Json:
    """Extends the lease. 409 if another consumer has taken the item."""
    return leasing.renew_item(visit.stores.database, item_id, held.lease, visit.org, held.seconds).as_json()


@_items.post("/work-items/{item_id}/complete", response_model=shapes.WorkItem)
def complete_work_item(visit: ThisVisit, item_id: str, held: Held) -> Json:
    """Safe to repeat. 409 if another consumer has taken the item."""
    return leasing.complete_item(visit.stores.database, item_id, held.lease, visit.org).as_json()


@_items.post("/work-items/{item_id}/fail", response_model=shapes.WorkItem)
def fail_work_item(visit: ThisVisit, item_id: str, how: Fail) -> Json:
    """409 if another consumer has taken the item."""
    return leasing.fail_item(visit.stores.database, item_id, how.lease, visit.org, how.error, retry=how.retry).as_json()


routers = _inbox, _runs, _items

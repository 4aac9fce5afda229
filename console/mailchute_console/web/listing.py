"""Filters and cursors as they come in a URL, for pages and the API alike. An empty value is no filter."""

import base64
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Depends, Query
from pydantic import BeforeValidator
from sqlalchemy import Connection

from mailchute.clock import parse_moment
from mailchute.errors import BadInput
from mailchute.queries.listing import Filter, Position, Record
from mailchute.vocabulary import Reason, Status
from mailchute_console.web.visit import ThisVisit, Visit

PAGE = 50
BAD_CURSOR = "The cursor is not one from this list. Pass a `next_cursor` unchanged, or none to start over."
Limit = Annotated[int, Query(ge=1, le=1000, description="At most this many items.")]
Cursor = Annotated[str, Query(description="The `next_cursor` of the page before.")]
_OrNone = BeforeValidator(lambda value: value or None)


async def _document_filter(
    visit: ThisVisit,
    q: Annotated[str, Query(description="Words in sender, subject, file names, body or documents.")] = "",
    mailbox: Annotated[str, Query(description="ORG/NAME.")] = "",
    tag: Annotated[str, Query(description="Such as ap-bills.")] = "",
    sender: Annotated[str, Query(description="An address or a domain.")] = "",
    since: Annotated[str, Query(description="Received from then on: 2024-01-15 (UTC), a time, or 7d.")] = "",
    until: Annotated[str, Query(description="Received up to then, a whole day included.")] = "",
) -> Filter:
    try:
        start, end = since and parse_moment(since), until and parse_moment(until, end_of_day=True)
    except ValueError as error:
        raise BadInput(f"The date {error}.") from None
    return Filter(visit.org, mailbox, tag, sender=sender, text=q, since=start or None, until=end or None)


DocumentFilter = Annotated[Filter, Depends(_document_filter)]


async def _mail_filter(
    wanted: DocumentFilter,
    status: Annotated[Literal["processed", "empty", "held", "failed", "discarded"] | None, _OrNone] = None,
    reason: Annotated[Reason | None, _OrNone] = None,
    needs_attention: Annotated[bool, Query(description="Only held, failed and empty mail.")] = False,
) -> Filter:
    if status == "empty":
        status, reason = "processed", reason or Reason.NO_DOCUMENTS
    return replace(wanted, status=Status(status) if status else None, reason=reason, needs_attention=needs_attention)


MailFilter = Annotated[Filter, Depends(_mail_filter)]


def one_page(
    visit: Visit,
    list_page: Callable[[Connection, Filter, int, Position | None], list[Record]],
    wanted: Filter,
    cursor: str,
    limit: int = PAGE,
) -> tuple[list[Record], str | None]:
    """The records, newest first, and the cursor of the next page if there is one."""
    with visit.stores.database.read() as connection:
        found = list_page(connection, wanted, limit + 1, position_of(cursor))
    if len(found) <= limit:
        return found, None
    return found[:limit], cursor_at(found[limit - 1].received_at, found[limit - 1].id)


def cursor_at(moment: datetime, record_id: str) -> str:
    return base64.urlsafe_b64encode(f"{moment.isoformat()} {record_id}".encode()).decode().rstrip("=")


def position_of(cursor: str) -> Position | None:
    if not cursor:
        return None
    try:
        moment, record_id = base64.urlsafe_b64decode(cursor + "==").decode().split(" ")
        if record_id.isalnum():
            return datetime.fromisoformat(moment).astimezone(UTC), record_id
    except (ValueError, OverflowError):
        pass
    raise BadInput(BAD_CURSOR)

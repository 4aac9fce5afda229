"""Lends work items to consumers. Only the holder of an item's latest lease can renew or end it."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from mailchute import clock
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox
from mailchute.queries.work_items import ItemStatus, WorkItem, get_work_item, has_status
from mailchute.stores.database import Database
from mailchute.tables.handoff import work_items
from mailchute.text import one_line

LEASE_SECONDS = 600
_LONGEST_LEASE = 7 * 86400
WAITING = {"status": ItemStatus.WAITING, "lease": None, "leased_until": None, "finished_at": None}


class LeaseLost(BadInput):
    """The item is no longer the caller's."""


@dataclass(frozen=True, slots=True)
class Reservation:
    item: WorkItem
    lease: str

    def as_json(self) -> dict[str, Any]:
        return self.item.as_json() | {"lease": self.lease}


def reserve_item(
    database: Database, name: str, org: str | None = None, seconds: float = LEASE_SECONDS, item_id: str | None = None
) -> Reservation | None:
    """The oldest waiting item, or the one asked for. None if there is none, or that one does not wait."""
    lease = secrets.token_hex(16)
    with database.write() as connection:
        mailbox = get_mailbox(connection, name, org)
        wanted = (work_items.c.mailbox_id == mailbox.id) & has_status(ItemStatus.WAITING)
        if item_id is not None:
            if (item := get_work_item(connection, item_id, mailbox.org)).mailbox_id != mailbox.id:
                raise NotFound(f"There is no work item {item_id!r} in {mailbox.name}.")
            wanted &= work_items.c.id == item.id
        taken = _take(connection, wanted, 1, lease, _checked(seconds))
        return Reservation(get_work_item(connection, taken[0]), lease) if taken else None


def renew_item(
    database: Database, item_id: str, lease: str, org: str | None = None, seconds: float = LEASE_SECONDS
) -> WorkItem:
    return _change(database, item_id, lease, org, _reserved(_checked(seconds)))


def complete_item(database: Database, item_id: str, lease: str, org: str | None = None) -> WorkItem:
    return _change(database, item_id, lease, org, _ended(ItemStatus.COMPLETED, None))


def fail_item(
    database: Database, item_id: str, lease: str, org: str | None = None, error: str = "", *, retry: bool = False
) -> WorkItem:
    """With `retry`, the item waits for the next consumer."""
    said = one_line(error[:2000]) or None
    change = WAITING | {"error": said} if retry else _ended(ItemStatus.FAILED, said)
    return _change(database, item_id, lease, org, change)


def reserve_for_run(connection: Connection, mail_ids: Collection[str], run_id: str, seconds: float) -> list[str]:
    """Takes those that wait, and takes back those that an attempt which died still holds."""
    lease = _lease_of(run_id)
    wanted = work_items.c.mail_id.in_(mail_ids) & (has_status(ItemStatus.WAITING) | _held_under(lease))
    return _take(connection, wanted, len(mail_ids), lease, seconds)


def release_for_run(connection: Connection, item_ids: Collection[str], run_id: str, *, completed: bool) -> None:
    change = _ended(ItemStatus.COMPLETED, None) if completed else WAITING
    held = work_items.c.id.in_(item_ids) & _held_under(_lease_of(run_id))
    connection.execute(update(work_items).where(held).values(change))


def _lease_of(run_id: str) -> str:
    return f"run\t{run_id}"  # no caller can present it, since `_change` takes the tab out


def _take(connection: Connection, wanted: ColumnElement[bool], most: int, lease: str, seconds: float) -> list[str]:
    oldest = select(work_items.c.id).where(wanted).order_by(work_items.c.received_at).limit(most)
    taken = list(connection.scalars(oldest.with_for_update(skip_locked=True)))
    change = _reserved(seconds) | {"lease": lease, "attempts": work_items.c.attempts + 1}
    connection.execute(update(work_items).where(work_items.c.id.in_(taken)).values(change))
    return taken


def _change(database: Database, item_id: str, lease: str, org: str | None, change: dict[str, Any]) -> WorkItem:
    """A lease that ran out still counts until someone else takes the item. Ending an item twice alike is no error."""
    lease = one_line(lease)
    with database.write() as connection:
        this = work_items.c.id == get_work_item(connection, item_id, org).id
        is_changed = connection.execute(update(work_items).where(this, _held_under(lease)).values(change)).rowcount
        as_asked = select(work_items.c.id).where(this, work_items.c.lease == lease, has_status(change["status"]))
        item = get_work_item(connection, item_id, org)
        if not (is_changed or connection.scalar(as_asked)):
            raise LeaseLost(f"The work item is {item.status}, and not held under this lease. Reserve another.")
        return item


def _held_under(lease: str) -> ColumnElement[bool]:
    return (work_items.c.lease == lease) & work_items.c.finished_at.is_(None)


def _reserved(seconds: float) -> dict[str, Any]:
    return {"status": ItemStatus.RESERVED, "leased_until": clock.now() + timedelta(seconds=seconds)}


def _ended(status: ItemStatus, error: str | None) -> dict[str, Any]:
    return {"status": status, "error": error, "leased_until": None, "finished_at": clock.now()}


def _checked(seconds: float) -> float:
    if not 0 < seconds <= _LONGEST_LEASE:
        raise BadInput(f"A lease lasts more than 0 and at most {_LONGEST_LEASE} seconds. Renew it for longer work.")
    return seconds

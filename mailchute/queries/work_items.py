"""Finds work items and their files.

The life of an item: it is `waiting` until a consumer has it `reserved`, and that consumer ends it `completed` or
`failed`. When a lease runs out, the item is waiting again. Its `kind` says what its payload is.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, or_, select

from mailchute import clock
from mailchute.errors import NotFound
from mailchute.queries.documents import content_of, get_document
from mailchute.queries.item_files import HTML, RAW_MAIL, attached_files
from mailchute.queries.listing import Filter, Position, conditions, full_id, newest_first
from mailchute.queries.mail import get_mail, raw_copy
from mailchute.stores import Stores
from mailchute.tables.handoff import work_items
from mailchute.tables.mail import mailboxes, mails

_ITEMS = (
    select(
        *(column for column in work_items.c if column.name not in ("lease", "html", "mail_failed")),
        work_items.c.html.is_not(None).label("has_html"),
        mailboxes.c.name.label("mailbox"),
        mails.c.subject,
    )
    .join_from(work_items, mails)
    .join(mailboxes, work_items.c.mailbox_id == mailboxes.c.id)
)


class ItemStatus(StrEnum):
    WAITING = "waiting"
    RESERVED = "reserved"
    COMPLETED = "completed"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class WorkItem:
    id: str
    mail_id: str
    mailbox_id: str
    org: str
    mailbox: str
    subject: str
    kind: str  # parsed, raw or failed
    status: str  # an ItemStatus
    attempts: int  # how often it was reserved
    received_at: datetime
    leased_until: datetime | None
    finished_at: datetime | None
    error: str | None  # as a consumer gave it
    payload: dict[str, Any]
    has_html: bool
    attached: dict[str, str]  # a file's name -> its document

    @property
    def files(self) -> list[str]:
        return [*self.attached, RAW_MAIL, *([HTML] if self.has_html else [])]

    def as_json(self) -> dict[str, Any]:
        shown = ("id", "mail_id", "mailbox", "subject", "kind", "status", "attempts", "error", "payload", "files")
        times = {name: getattr(self, name) for name in ("received_at", "leased_until", "finished_at")}
        return {name: getattr(self, name) for name in shown} | {
            name: at and clock.stamp(at) for name, at in times.items()
        }


def has_status(status: str) -> ColumnElement[bool]:
    """A lease runs out by the clock alone, with no write."""
    is_open, until = work_items.c.finished_at.is_(None), work_items.c.leased_until
    if status == ItemStatus.WAITING:
        return is_open & or_(until.is_(None), until <= clock.now())
    return is_open & (until > clock.now()) if status == ItemStatus.RESERVED else work_items.c.status == status


def list_work_items(
    connection: Connection, wanted: Filter, limit: int, before: Position | None = None, *, status: str | None = None
) -> list[WorkItem]:
    """Newest first. What the filter says of mail applies to each item's mail."""
    query = _ITEMS.where(*conditions(connection, mails, wanted), *([has_status(status)] if status else []))
    if wanted.mailbox:  # opens the items' own indexes
        query = query.where(*conditions(connection, work_items, Filter(wanted.org, wanted.mailbox)))
    return _items(connection, newest_first(query, work_items, limit, before))


def get_work_item(connection: Connection, short_id: str, org: str | None = None) -> WorkItem:
    if not (found := items_by_id(connection, [full_id(connection, work_items.c.id, short_id, org, "work item")])):
        raise NotFound(f"There is no work item {short_id!r}.")
    return found[0]


def items_by_id(connection: Connection, ids: Collection[str]) -> list[WorkItem]:
    return _items(connection, _ITEMS.where(work_items.c.id.in_(ids)))


def waiting_items(connection: Connection, mailbox_id: str, mail_ids: Collection[str] | None = None) -> dict[str, str]:
    """Each waiting item's id and its mail's, oldest first."""
    query = select(work_items.c.id, work_items.c.mail_id).where(work_items.c.mailbox_id == mailbox_id)
    query = query if mail_ids is None else query.where(work_items.c.mail_id.in_(mail_ids))
    rows = connection.execute(query.where(has_status(ItemStatus.WAITING)).order_by(work_items.c.received_at))
    return {row.id: row.mail_id for row in rows}


def work_item_file(stores: Stores, item: WorkItem, name: str) -> bytes:
    if name not in item.files:
        raise NotFound(f"The work item has no file {name!r}. It has: {', '.join(item.files)}.")
    with stores.database.read() as connection:
        if name == HTML:
            return (connection.scalar(select(work_items.c.html).where(work_items.c.id == item.id)) or "").encode()
        mail = get_mail(connection, item.mail_id)
        document = None if name == RAW_MAIL else get_document(connection, item.attached[name])
    return content_of(stores.documents, document) if document else raw_copy(stores.raw, mail).content


def _items(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[WorkItem]:
    rows = [row._asdict() for row in connection.execute(query)]
    files = attached_files(connection, [row["mail_id"] for row in rows])
    for row in rows:
        if row["leased_until"] and row["leased_until"] <= clock.now():
            row |= {"status": ItemStatus.WAITING, "leased_until": None}
    return [WorkItem(**row, attached=files[row["mail_id"]]) for row in rows]

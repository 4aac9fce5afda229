"""What the API answers with, for OpenAPI. The records' own `as_json` fills them, as it does for `--json`."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from mailchute.mailboxes.model import State
from mailchute.queries.runs import RunStatus
from mailchute.queries.work_items import ItemStatus
from mailchute.vocabulary import Output, Reason, Status, Verdict

Item = TypeVar("Item")
Json = dict[str, Any]


class Shape(BaseModel):
    model_config = ConfigDict(extra="allow")


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Page(Shape, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `cursor`. Null on the last page.")


class Feed(Shape, Generic[Item]):
    items: list[Item]
    next_cursor: str = Field(description="Store it, and pass it as `cursor` next time. Never null.")
    has_more: bool = Field(description="False once you have caught up.")


class Failure(Shape):
    error: str = Field(description="A stable code, such as not_found.")
    message: str = Field(description="The cause and the fix.")


class Mailbox(Shape):
    id: str
    name: str
    org: str
    address: str
    tag_addresses: dict[str, str]
    state: State
    output: Output
    address_whitelist: list[str]
    domain_whitelist: list[str]
    types: list[str]


class Part(Shape):
    position: int
    name: str
    content_type: str
    size: int
    sha256: str
    path: list[str] = Field(description="The wrappers around it, outermost first.")
    verdict: Verdict
    reason: Reason | None
    detail: str | None
    document_id: str | None


class Mail(Shape):
    id: str
    mailbox: str | None
    tag: str
    status: Status
    reason: Reason | None
    detail: str | None
    sender: str = Field(description="The envelope's.")
    from_address: str = Field(alias="from")
    subject: str
    received_at: str
    verified_by: str | None
    document_count: int


class Story(Mail):
    body: str
    parts: list[Part]
    copies: list[Json]
    history: list[Json]


class Document(Shape):
    id: str
    mail_id: str
    mailbox: str
    tag: str
    name: str
    content_type: str
    size: int
    sha256: str
    received_at: str
    voided_at: str | None
    metadata: Json = Field(description="Of its mail: sender, from, to, cc, subject, body and date.")


class Conversion(Shape):
    """It has one of `markdown`, `rows` and `parseError`."""

    document_id: str
    parseEngine: str


class InboxRow(Shape):
    from_: str = Field(alias="from")
    subject: str
    sent: str
    body: str
    to: list[str]
    cc: list[str]
    messageId: str
    attachments: list[Json]


class Run(Shape):
    id: str
    mailbox: str
    owner: str
    trigger: str
    status: RunStatus
    error: str | None
    mail_ids: list[str]


class WorkItem(Shape):
    id: str
    mail_id: str
    mailbox: str
    status: ItemStatus
    payload: Json
    files: list[str]
    leased_until: str | None


class Reservation(WorkItem):
    lease: str


class Receipt(Shape):
    id: str
    duplicate: bool


FAILURES: dict[int | str, Json] = {
    "4XX": {"model": Failure, "description": "The request is refused. `message` says why."},
    503: {"model": Failure, "description": "A service is down. The same request may work later."},
}
BYTES: dict[int | str, Json] = {200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}


def page(items: list[Json], next_cursor: str | None = None) -> Json:
    return {"items": items, "next_cursor": next_cursor}

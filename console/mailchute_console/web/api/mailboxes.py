"""Mailboxes and their rules."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from pydantic import Field

from mailchute.access.mailboxes import EDITABLE
from mailchute.mailboxes.editing import GRACE_DAYS
from mailchute.mailboxes.model import Rules
from mailchute_console.web.api import shapes
from mailchute_console.web.api.shapes import Input, Json
from mailchute_console.web.listing import Cursor, Limit
from mailchute_console.web.visit import MailboxName, ThisVisit

router = APIRouter(prefix="/mailboxes", tags=["Mailboxes"])


def _rule_schemas() -> Json:
    """Without their defaults, which a generated client would send with every change."""
    schema = Rules.model_json_schema()

    def alone(rule: Json) -> Json:
        rule = schema["$defs"][rule["$ref"].rpartition("/")[2]] if "$ref" in rule else rule
        return {key: value for key, value in rule.items() if key != "default"}

    return {name: alone(schema["properties"][name]) for name in EDITABLE}


def _with_rules(schema: dict[str, Any]) -> None:
    schema["properties"] |= _rule_schemas()
    schema["additionalProperties"] = False


class RuleChanges(shapes.Shape, json_schema_extra=_with_rules):
    """Rules that are left out stay as they are."""


class NewMailbox(shapes.Shape, json_schema_extra=_with_rules):
    name: str = Field(description="ORG/NAME.")
    username: str | None = Field(default=None, description="The start of the address. Default: ORG-NAME.")
    opaque: bool | None = Field(default=None, description="A wholly random address.")
    domain: str | None = Field(default=None, description="One of the extra domains.")


class Rename(Input):
    name: str | None = Field(default=None, description="Default: the same name.")
    username: str | None = None
    grace_days: float = Field(default=GRACE_DAYS, ge=0, le=36500, description="How long former addresses work.")


@router.get("", response_model=shapes.Page[shapes.Mailbox])
def list_mailboxes(visit: ThisVisit, cursor: Cursor = "", limit: Limit = 1000) -> Json:
    """By name."""
    rest = [box for box in visit.all_mailboxes() if box.name > cursor]
    return shapes.page([*map(visit.mailboxes.shown, rest[:limit])], rest[limit - 1].name if rest[limit:] else None)


@router.post("", status_code=201, response_model=shapes.Mailbox)
def create_mailbox(visit: ThisVisit, new: NewMailbox) -> Json:
    """Draws its address."""
    address = new.model_dump(include={"username", "opaque", "domain"})
    return visit.mailboxes.shown(visit.mailboxes.create(new.name, new.model_extra or {}, **address))


@router.get("/{org}/{name}", response_model=shapes.Mailbox)
def get_mailbox(visit: ThisVisit, full_name: MailboxName) -> Json:
    """Its addresses and rules. Secrets and commands are never shown."""
    return visit.mailboxes.shown(visit.mailboxes.get(full_name))


@router.patch("/{org}/{name}", response_model=shapes.Mailbox)
def change_mailbox(
    visit: ThisVisit,
    full_name: MailboxName,
    changes: Annotated[RuleChanges, Body()],
    allow_anyone: Annotated[bool, Query(description="Confirms that the whitelist may become empty.")] = False,
) -> Json:
    """Replaces the rules that are given. `state` pauses and resumes."""
    changed = visit.mailboxes.change(
        full_name, lambda _: changes.model_extra or {}, allow_anyone=allow_anyone, consent="`?allow_anyone=true`"
    )
    return visit.mailboxes.shown(changed)


@router.post("/{org}/{name}/rename", response_model=shapes.Mailbox)
def rename_mailbox(visit: ThisVisit, full_name: MailboxName, new: Rename) -> Json:
    """Draws a new address, also where the name stays."""
    return visit.mailboxes.shown(visit.mailboxes.rename(full_name, new.name or full_name, new.username, new.grace_days))

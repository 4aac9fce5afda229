"""`mailbox export` and `mailbox import`. With the raw store, an export rebuilds every record."""

import json
from typing import Any

from sqlalchemy import select

from mailchute.errors import BadInput
from mailchute.mailboxes.directory import list_mailboxes, mailbox_by_id
from mailchute.mailboxes.editing import save_mailbox, succeeding, validated
from mailchute.mailboxes.model import Mailbox
from mailchute.stores.database import Database, take_lock
from mailchute.tables.mail import mailboxes


def export_mailboxes(database: Database, org: str | None = None) -> list[dict[str, Any]]:
    """Webhook secrets included."""
    with database.read() as connection:
        return [each.model_dump(mode="json", exclude={"installed_at"}) for each in list_mailboxes(connection, org)]


def import_mailboxes(database: Database, exported: bytes, *, allow_anyone: bool = False) -> list[Mailbox]:
    """Adds new mailboxes and replaces those with the same id: all of them, or none."""
    imported = [validated(Mailbox, values) for values in _objects_in(exported)]
    with database.write() as connection:
        take_lock(connection, "mailboxes")
        known = set(connection.scalars(select(mailboxes.c.id)))
        for index, mailbox in enumerate(imported):
            if mailbox.id in known:
                imported[index] = _replacing(mailbox_by_id(connection, mailbox.id), mailbox, allow_anyone)
            save_mailbox(connection, imported[index])
    return imported


def _replacing(current: Mailbox, imported: Mailbox, allow_anyone: bool) -> Mailbox:
    if imported.org != current.org:
        raise BadInput(f"{current.name} cannot become {imported.name}: a mailbox stays in its organization.")
    if current.whitelist and not imported.whitelist and not allow_anyone:
        raise BadInput(f"The file would open {current.name} to anyone. Pass --allow-anyone if you mean that.")
    # An older export must neither forget an address nor bring back one that was cut off.
    kept = {"address", "opaque", "former_addresses"} if _issued(current) - _issued(imported) else set()
    own = {field: getattr(current, field) for field in kept | {"installed_at"}}
    return succeeding(current, validated(Mailbox, dict(imported) | own))


def _issued(mailbox: Mailbox) -> set[str]:
    return {mailbox.address, *(former.address for former in mailbox.former_addresses)}


def _objects_in(exported: bytes) -> list[dict[str, Any]]:
    """One object a line as exported, or several lines each, or a list, as editors and jq leave them."""
    found: list[Any] = []
    try:
        rest = exported.decode(json.detect_encoding(exported)).strip()
        position, decoder = 0, json.JSONDecoder()
        while position < len(rest):
            value, position = decoder.raw_decode(rest, position)
            found += value if isinstance(value, list) else [value]
            while rest[position : position + 1].isspace():
                position += 1
    except ValueError as error:
        raise BadInput(f"The file is not the JSON that `mailbox export` writes: {error}.") from None
    if not found or not all(isinstance(value, dict) for value in found):
        raise BadInput("The file holds no mailboxes. Make it with `mailchute mailbox export`.")
    return found

"""Finds mailboxes. Where a function takes `org`, None means every organization."""

from functools import lru_cache

from sqlalchemy import ColumnElement, Connection, bindparam, select

from mailchute.addresses import Recipient
from mailchute.errors import NotFound
from mailchute.mailboxes.model import Mailbox
from mailchute.settings import Settings
from mailchute.tables.mail import addresses, mailboxes

_BY_ADDRESS = select(mailboxes.c.definition).join(addresses).where(addresses.c.address == bindparam("address"))


def list_mailboxes(connection: Connection, org: str | None = None) -> list[Mailbox]:
    query = select(mailboxes.c.definition).order_by(mailboxes.c.name)
    if org is not None:
        query = query.where(mailboxes.c.org == org)
    return [_parse(definition) for definition in connection.scalars(query)]


def get_mailbox(connection: Connection, name: str, org: str | None = None) -> Mailbox:
    mailbox = _find(connection, mailboxes.c.name == name.strip().lower()) if name.isprintable() else None
    if mailbox is None or org not in (None, mailbox.org):
        raise NotFound(f"There is no mailbox {name!r}. `mailchute mailbox list` shows them all.")
    return mailbox


def mailbox_by_id(connection: Connection, mailbox_id: str) -> Mailbox:
    if (mailbox := _find(connection, mailboxes.c.id == mailbox_id)) is None:
        raise NotFound(f"There is no mailbox with the id {mailbox_id}.")
    return mailbox


def mailbox_for(connection: Connection, recipient: Recipient, settings: Settings) -> Mailbox | None:
    """Knows every address ever issued, whatever the state of its mailbox."""
    if recipient.is_postmaster:
        name = settings.postmaster_mailbox
        return _find(connection, mailboxes.c.name == name.lower()) if name else None
    definition = connection.scalar(_BY_ADDRESS, {"address": recipient.address})
    return _parse(definition) if definition else None


def _find(connection: Connection, condition: ColumnElement[bool]) -> Mailbox | None:
    definition = connection.scalar(select(mailboxes.c.definition).where(condition))
    return _parse(definition) if definition else None


@lru_cache(maxsize=1024)  # keyed by the text itself, so never stale
def _parse(definition: str) -> Mailbox:
    return Mailbox.model_validate_json(definition)

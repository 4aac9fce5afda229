"""Creates and changes mailboxes. Every change is validated as a whole, under a lock."""

import base64
import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection, select, update

from mailchute import clock
from mailchute.addresses import split_address
from mailchute.errors import BadInput, first_complaint
from mailchute.mailboxes.directory import get_mailbox
from mailchute.mailboxes.issuing import named_address, opaque_address, username_of
from mailchute.mailboxes.model import FormerFirstTag, Mailbox, Rules, full_name
from mailchute.mailboxes.whitelist import parse_entries, refuse_public_wildcards
from mailchute.settings import Settings
from mailchute.stores.database import Database, insert_new, take_lock
from mailchute.tables.mail import addresses, mailboxes
from mailchute.vocabulary import Output

Changes = Mapping[str, Any]
Model = TypeVar("Model", bound=Rules)
GRACE_DAYS, _MOST_GRACE_DAYS = 30, 36500


def create_mailbox(
    database: Database,
    settings: Settings,
    name: str,
    rules: Changes | None = None,
    *,
    username: str | None = None,
    opaque: bool | None = None,
    domain: str | None = None,
) -> Mailbox:
    chosen = validated(Rules, rules or {})
    refuse_public_wildcards(_senders(chosen))
    name, domain = _checked_name(name), _served(domain, settings)
    if opaque is None:
        opaque = chosen.output != Output.DOCUMENTS and username is None
    address = _new_address(name, chosen, username, opaque, domain)
    own = {"id": secrets.token_hex(16), "name": name, "address": address, "opaque": opaque}
    mailbox = validated(Mailbox, dict(chosen) | own | {"event_secret": new_secret(), "target_secret": new_secret()})
    with database.write() as connection:
        take_lock(connection, "mailboxes")
        save_mailbox(connection, mailbox)
    return mailbox


def change_mailbox(
    database: Database, name: str, changes: Callable[[Mailbox], Changes], *, allow_anyone: bool = False
) -> Mailbox:
    """`changes` gets the mailbox as it is now, and gives the fields to replace."""
    with database.write() as connection:
        take_lock(connection, "mailboxes")
        before = get_mailbox(connection, name)
        after = succeeding(before, validated(Mailbox, dict(before) | dict(changes(before))))
        refuse_public_wildcards(_senders(after) - _senders(before))
        if before.whitelist and not after.whitelist and not allow_anyone:
            raise BadInput(f"With no whitelist, anyone could send to {name}. Pass --allow-anyone if you mean that.")
        save_mailbox(connection, after)
    return after


def succeeding(before: Mailbox, after: Mailbox) -> Mailbox:
    """`after`, remembering which tag came first until now."""
    ended = () if after.tags[0] == before.tags[0] else (FormerFirstTag(tag=before.tags[0], until=clock.now()),)
    return after.model_copy(update={"former_first_tags": before.former_first_tags + ended})


def whitelist_changes(rules: Rules, add: Iterable[str] = (), remove: Iterable[str] = ()) -> dict[str, Any]:
    return {"address_whitelist": edited(rules.whitelist, add, remove, "the whitelist"), "domain_whitelist": ()}


def edited(entries: tuple[str, ...], add: Iterable[str], remove: Iterable[str], what: str) -> tuple[str, ...]:
    add, removed = tuple(add), parse_entries(remove)
    if add and not parse_entries(add):  # a script's unset variable must not leave a mailbox open to all
        raise BadInput(f"The entry for {what} is empty.")
    for entry in set(removed).difference(entries):
        raise BadInput(f"{entry} is not on {what}.")
    return tuple(entry for entry in entries if entry not in removed) + parse_entries(add)


def rename_mailbox(
    database: Database, name: str, new_name: str, *, username: str | None = None, grace_days: float = GRACE_DAYS
) -> Mailbox:
    """Draws a new address, also where the name stays. No former address outlasts the grace period."""
    if not 0 <= grace_days <= _MOST_GRACE_DAYS:
        raise BadInput(f"The grace period must be from 0 to {_MOST_GRACE_DAYS} days.")

    def renamed(old: Mailbox) -> Changes:
        target = _checked_name(new_name if "/" in new_name else f"{old.org}/{new_name}")
        if target.partition("/")[0] != old.org:
            raise BadInput(f"A mailbox stays in its organization, so the new name must start with {old.org}/.")
        opaque, until = old.opaque and username is None, clock.now() + timedelta(days=grace_days)
        kept = username_of(old.address) if target == old.name and not old.opaque else None
        former = [(each.address, min(each.accepted_until, until)) for each in old.former_addresses]
        return {
            "name": target,
            "opaque": opaque,
            "address": _new_address(
                target, old, kept if username is None else username, opaque, split_address(old.address)[1]
            ),
            "former_addresses": [{"address": a, "accepted_until": u} for a, u in [*former, (old.address, until)]],
        }

    return change_mailbox(database, name, renamed)


def save_mailbox(connection: Connection, mailbox: Mailbox) -> None:
    """The caller holds the lock "mailboxes"."""
    if connection.scalar(select(mailboxes.c.id).where(mailboxes.c.name == mailbox.name)) not in (None, mailbox.id):
        raise BadInput(f"There is a mailbox {mailbox.name} already.")
    row = {"org": mailbox.org, "name": mailbox.name, "state": mailbox.state, "updated_at": clock.now()}
    row["definition"] = mailbox.model_dump_json()
    if not connection.execute(update(mailboxes).where(mailboxes.c.id == mailbox.id), row).rowcount:
        connection.execute(mailboxes.insert(), row | {"id": mailbox.id})
    issued = {mailbox.address: None} | {each.address: each.accepted_until for each in mailbox.former_addresses}
    for address, until in issued.items():
        connection.execute(insert_new(connection, addresses), {"address": address, "mailbox_id": mailbox.id})
        ours = (addresses.c.address == address) & (addresses.c.mailbox_id == mailbox.id)
        if not connection.execute(update(addresses).where(ours).values(accepted_until=until)).rowcount:
            raise BadInput(f"The address {address} belongs to another mailbox.")


def validated(model: type[Model], values: Changes) -> Model:
    """Also sorts each whitelist entry into its own list, whichever it came in."""
    try:
        given = model.model_validate(values)
    except ValidationError as error:
        field, complaint = first_complaint(error)
        raise BadInput(f"Bad {field.replace('_', ' ') or 'mailbox'}: {complaint}.") from None
    entries = dict.fromkeys(given.whitelist)
    tidy = {
        "address_whitelist": tuple(entry for entry in entries if "@" in entry),
        "domain_whitelist": tuple(entry for entry in entries if "@" not in entry),
        "no_proof": tuple(entry for entry in given.no_proof if entry in entries),
    }
    return given.model_copy(update=tidy)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _senders(rules: Rules) -> set[str]:
    return {*rules.whitelist, *rules.forwarders}


def _new_address(name: str, rules: Rules, username: str | None, opaque: bool, domain: str) -> str:
    if opaque and username is not None:
        raise BadInput("An opaque address has no username. Choose one or the other.")
    return opaque_address(domain) if opaque else named_address(name, username, rules.tags, domain)


def _checked_name(name: str) -> str:
    try:
        return full_name(name)
    except ValueError as error:
        raise BadInput(f"The name {error}.") from None


def _served(domain: str | None, settings: Settings) -> str:
    chosen = split_address(f"@{domain}")[1] if domain else settings.domain
    if chosen not in settings.domains:
        raise BadInput(f"The domain {domain!r} is not served. Add it to MAILCHUTE_EXTRA_DOMAINS.")
    return chosen

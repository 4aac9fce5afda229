"""What the holder of a credential may see and change of a mailbox.

A command runs on the worker's machine, so only an operator there sets or sees one.
"""

from collections.abc import Callable
from typing import Any

from mailchute import clock
from mailchute.access.model import Credential
from mailchute.addresses import parse_recipient
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes import editing
from mailchute.mailboxes.directory import get_mailbox, mailbox_for
from mailchute.mailboxes.editing import Changes
from mailchute.mailboxes.model import Mailbox, Rules, State
from mailchute.stores import Stores

_COMMANDS = ("event_command", "target_command")
_URLS = ("event_url", "target_url")  # may hold a password
EDITABLE = tuple(name for name in Rules.model_fields if name not in _COMMANDS)


class Mailboxes:
    def __init__(self, stores: Stores, holder: Credential) -> None:
        self._stores, self._holder = stores, holder

    def get(self, name: str) -> Mailbox:
        with self._stores.database.read() as connection:
            return get_mailbox(connection, name, self._holder.org)

    def shown(self, mailbox: Mailbox) -> dict[str, Any]:
        hidden = _COMMANDS if self._holder.may_administer else _COMMANDS + _URLS
        return {name: value for name, value in mailbox.as_json().items() if name not in hidden}

    def create(self, name: str, rules: Changes, **address: Any) -> Mailbox:
        self._holder.require(self._holder.may_administer)
        if "/" in name:
            self._holder.within(name.partition("/")[0])
        return editing.create_mailbox(self._stores.database, self._stores.settings, name, _editable(rules), **address)

    def change(
        self,
        name: str,
        changes: Callable[[Mailbox], Changes],
        *,
        allow_anyone: bool = False,
        consent: str = "“allow anyone”",
    ) -> Mailbox:
        """`consent` is what the caller's user knows `allow_anyone` as."""

        def checked(now: Mailbox) -> Changes:
            wanted = _editable(changes(now))
            if now.whitelist and not allow_anyone and not editing.validated(Mailbox, {**dict(now), **wanted}).whitelist:
                raise BadInput(f"With an empty whitelist, anyone could send to {now.name}. Confirm with {consent}.")
            return wanted

        return editing.change_mailbox(self._stores.database, self._own(name), checked, allow_anyone=True)

    def rename(self, name: str, new_name: str, username: str | None, grace_days: float) -> Mailbox:
        database = self._stores.database
        return editing.rename_mailbox(database, self._own(name), new_name, username=username, grace_days=grace_days)

    def address_to_post_to(self, recipient: str) -> str:
        """`recipient` is an address or ORG/NAME. As at RCPT, the mailbox must be taking mail there now."""
        recipient = recipient.strip() if "@" in recipient else self.get(recipient).address
        parsed, mailbox = parse_recipient(recipient), None
        if recipient.isprintable():
            with self._stores.database.read() as connection:
                mailbox = mailbox_for(connection, parsed, self._stores.settings)
        if mailbox is None or self._holder.org not in (None, mailbox.org) or parsed.address not in _addresses(mailbox):
            raise NotFound(f"No mailbox has the address {recipient!r}.")
        if mailbox.state is not State.ACTIVE:
            raise BadInput(f"{mailbox.name} is {mailbox.state}. Post the mail again once it is resumed.")
        return recipient

    def _own(self, name: str) -> str:
        mailbox = self.get(name)
        self._holder.require(self._holder.may_administer)
        return mailbox.name


def _addresses(mailbox: Mailbox) -> list[str]:
    return [mailbox.address, *(each.address for each in mailbox.former_addresses if each.accepted_until > clock.now())]


def _editable(changes: Changes) -> Changes:
    for name in set(changes).difference(EDITABLE):
        raise BadInput(f"{name!r} cannot be set here. These can: {', '.join(EDITABLE)}.")
    return changes

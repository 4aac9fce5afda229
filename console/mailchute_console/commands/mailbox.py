"""`mailchute mailbox`."""

from typing import Any, BinaryIO

import click

from mailchute.mailboxes.directory import get_mailbox, list_mailboxes
from mailchute.mailboxes.editing import GRACE_DAYS, change_mailbox, create_mailbox, new_secret, rename_mailbox
from mailchute.mailboxes.model import Rules, State
from mailchute.mailboxes.transfer import export_mailboxes, import_mailboxes
from mailchute.settings.model import LOCAL_DOMAIN
from mailchute_console.commands.mailbox_rules import changes_from, removal_options, rule_options
from mailchute_console.commands.mailbox_views import show_mailbox, show_mailbox_list
from mailchute_console.context import open_stores
from mailchute_console.output import json_option, print_json, remark

name_argument = click.argument("name", metavar="ORG/NAME")
org_option = click.option("--org", type=lambda org: org.lower(), metavar="ORG", help="Only this organization's.")
username_option = click.option("--username", help="The start of the address. Default: ORG-NAME.")
allow_anyone_option = click.option("--allow-anyone", is_flag=True, help="Confirm that the whitelist may become empty.")


@click.group()
def mailbox() -> None:
    """Create mailboxes and set their rules."""


@mailbox.command()
@name_argument
@username_option
@click.option("--opaque/--no-opaque", default=None, help="A wholly random address. Default for inbox and work-items.")
@click.option("--domain", help="One of MAILCHUTE_EXTRA_DOMAINS.")
@rule_options
@json_option
def create(
    name: str, username: str | None, opaque: bool | None, domain: str | None, as_json: bool, **options: Any
) -> None:
    """Create a mailbox, and print its address."""
    stores, rules = open_stores(), changes_from(Rules(), options)
    made = create_mailbox(
        stores.database, stores.settings, name, rules, username=username, opaque=opaque, domain=domain
    )
    show_mailbox(made, as_json)
    if made.address.endswith(f"@{LOCAL_DOMAIN}"):
        remark("This address works only locally, through `serve` or `import`. Set MAILCHUTE_DOMAIN for a real one.")


@mailbox.command("list")
@org_option
@json_option
def list_(org: str | None, as_json: bool) -> None:
    """List mailboxes."""
    with open_stores().database.read() as connection:
        show_mailbox_list(list_mailboxes(connection, org), as_json)


@mailbox.command()
@name_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a mailbox's addresses and rules."""
    with open_stores().database.read() as connection:
        show_mailbox(get_mailbox(connection, name), as_json)


@mailbox.command("set")
@name_argument
@rule_options
@removal_options
@allow_anyone_option
@click.option("--new-secrets", is_flag=True, help="Replace the keys that sign webhook calls.")
@json_option
def set_(name: str, allow_anyone: bool, new_secrets: bool, as_json: bool, **options: Any) -> None:
    """Change a mailbox's rules. They hold for new mail; `replay` applies them to stored mail."""
    if new_secrets:
        options |= {"event_secret": new_secret(), "target_secret": new_secret()}
    database = open_stores().database
    show_mailbox(
        change_mailbox(database, name, lambda now: changes_from(now, options), allow_anyone=allow_anyone), as_json
    )


@mailbox.command()
@name_argument
@click.argument("new_name", required=False)
@username_option
@click.option("--grace-days", type=click.FloatRange(0, 36500), default=GRACE_DAYS, show_default=True)
@json_option
def rename(name: str, new_name: str | None, username: str | None, grace_days: float, as_json: bool) -> None:
    """Give a mailbox a new address, and a new name if one is given.

    Former addresses work for the grace period. Pass --grace-days 0 to cut off one that has leaked.
    """
    database = open_stores().database
    show_mailbox(rename_mailbox(database, name, new_name or name, username=username, grace_days=grace_days), as_json)


def _state_command(verb: str, state: State, about: str) -> None:
    @mailbox.command(verb, help=about)
    @name_argument
    @json_option
    def change_state(name: str, as_json: bool) -> None:
        show_mailbox_list([change_mailbox(open_stores().database, name, lambda _: {"state": state})], as_json)


_state_command("pause", State.PAUSED, "Tell senders to try again later (450).")
_state_command("disable", State.DISABLED, "Tell senders that the address does not exist (550).")
_state_command("resume", State.ACTIVE, "Take mail again after `pause` or `disable`.")


@mailbox.command()
@org_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def export(org: str | None) -> None:
    """Write all mailboxes to standard output as JSON, webhook secrets included."""
    print_json(export_mailboxes(open_stores().database, org))


@mailbox.command("import")
@click.argument("file", type=click.File("rb"))
@allow_anyone_option
@json_option
def import_(file: BinaryIO, allow_anyone: bool, as_json: bool) -> None:
    """Add or replace the mailboxes in a file from `mailbox export`."""
    show_mailbox_list(import_mailboxes(open_stores().database, file.read(), allow_anyone=allow_anyone), as_json)

"""`mailchute token` and `mailchute link`."""

import click

from mailchute.access.credentials import LINK_DAYS, create_link, create_token, link_url, list_credentials, revoke
from mailchute.access.model import Kind, Role
from mailchute.mailboxes.directory import list_mailboxes
from mailchute.stores import Stores
from mailchute_console.context import open_stores, operator
from mailchute_console.output import json_option, print_json, print_table, remark, say, when

org_option = click.option("--org", metavar="ORG", help="Only this organization. Default: all of them.")


@click.group()
def token() -> None:
    """Create, list and revoke API tokens."""


@token.command()
@org_option
@click.option("--name", default="unnamed", help="What it is for. Recorded with its actions.")
@click.option("--read-only", is_flag=True, help="It may only read.")
@json_option
def create(org: str | None, name: str, read_only: bool, as_json: bool) -> None:
    """Create a token, and print it. It cannot be shown again."""
    stores = open_stores()
    issued = create_token(stores.database, name, org, read_only=read_only, by=operator())
    _warn_if_unknown(stores, issued.credential.org)
    if as_json:
        return print_json([{"token": issued.secret} | issued.credential.as_json()])
    say(issued.secret)
    scope = issued.credential.org or "every organization"
    return remark(f"Token {issued.credential.id}, for {scope}. Keep it now: it cannot be shown again.")


@token.command("list")
@click.option("--org", type=lambda org: org.lower(), metavar="ORG", help="Only this organization's.")
@click.option("--all", "everything", is_flag=True, help="Also sign-in links and people's sessions.")
@json_option
def list_(org: str | None, everything: bool, as_json: bool) -> None:
    """List tokens, without their secrets."""
    with open_stores().database.read() as connection:
        found = [each for each in list_credentials(connection, org) if everything or each.kind is Kind.TOKEN]
    if as_json:
        return print_json(each.as_json() for each in found)
    rows = ((c.id, c.kind, c.name, c.org or "(all)", c.role, when(c.created_at), c.created_by) for c in found)
    empty = "There are no tokens. Make one with `mailchute token create`."
    return print_table(("id", "kind", "name", "org", "role", "created", "by"), rows, if_empty=empty)


@token.command("revoke")
@click.argument("credential_id", metavar="ID")
@json_option
def revoke_(credential_id: str, as_json: bool) -> None:
    """End a token, sign-in link or session at once. `token list --all` gives the ID."""
    revoked = revoke(open_stores().database, credential_id)
    if as_json:
        return print_json([revoked.as_json()])
    return say(f"Revoked the {revoked.kind} {revoked.id} ({revoked.name}).")


@click.command()
@click.argument("name", required=False)
@org_option
@click.option(
    "--role",
    type=click.Choice([str(role) for role in Role]),
    help="A viewer looks, a clerk also decides about mail, an admin also changes mailboxes and lets people in. "
    "Default: clerk, and admin for yourself.",
)
@click.option(
    "--days", type=click.FloatRange(0.001, 90), default=LINK_DAYS, show_default=True, help="How long it works."
)
@json_option
def link(name: str | None, org: str | None, role: str | None, days: float, as_json: bool) -> None:
    """Make a link that signs NAME in to the web inbox, once. Without NAME it is for you.

    Its address starts with MAILCHUTE_PUBLIC_URL, or without that with http://127.0.0.1 and MAILCHUTE_HTTP_PORT.
    """
    stores, for_myself = open_stores(), name is None
    chosen = Role(role or (Role.ADMIN if for_myself else Role.CLERK))
    issued = create_link(stores.database, operator() if name is None else name, org, chosen, by=operator(), days=days)
    _warn_if_unknown(stores, issued.credential.org)
    if as_json:
        return print_json([{"url": link_url(stores.settings, issued)} | issued.credential.as_json()])
    say(link_url(stores.settings, issued))
    scope = issued.credential.org or "every organization"
    return remark(f"It signs in {issued.credential.name} as {chosen} of {scope}, once, within {days:g} days.")


def _warn_if_unknown(stores: Stores, org: str | None) -> None:
    """Not an error, since an organization's administrator may create its first mailbox."""
    with stores.database.read() as connection:
        if org and not list_mailboxes(connection, org):
            remark(
                f"Warning: {org} has no mailbox, so there is nothing to see. Check --org with `mailchute mailbox list`."
            )

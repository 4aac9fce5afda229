"""`mailchute deliver` and `mailchute import`: the two ways in which an operator hands mail in."""

import sys
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path

import click

from mailchute.addresses import split_address
from mailchute.envelope import Envelope
from mailchute.errors import BadInput, MailchuteError
from mailchute.records import Mail
from mailchute_console.context import open_stores, operator
from mailchute_console.output import json_option, print_json, progress_bar, remark, say
from mailchute_handler.accept import accept, knowing_repeats, require_mail
from mailchute_handler.pipe import DEFERRED


@click.command()
@click.option("--sender", required=True, help="The envelope sender. Empty for the null sender.")
@click.option("--recipient", metavar="ADDRESS", required=True, help="The envelope recipient: a mailbox's address.")
@click.option("--client-address", metavar="IP", help="Where it came from. Without this, you vouch for the sender.")
@json_option
def deliver(sender: str, recipient: str, client_address: str | None, as_json: bool) -> None:
    """Accept one mail from standard input, for a worker to process. Exits 0, or 75 if it was not accepted."""
    try:
        envelope = _typed_envelope(sender, recipient, client_address)
        stores, content = open_stores(), sys.stdin.buffer.read()
        require_mail(content)
        receipt = knowing_repeats(stores, accept(stores, content, envelope), envelope)
    except Exception as error:
        remark(f"4.3.0 {error if isinstance(error, MailchuteError) else repr(error)}")
        sys.exit(DEFERRED)
    if as_json:
        print_json([{"id": receipt.mail_id, "duplicate": receipt.duplicate}])
    else:
        say(f"{receipt}".capitalize())


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--to", "recipient", required=True, metavar="ADDRESS", help="A mailbox's address, or its ORG/NAME.")
@click.option("--sender", help="The envelope sender. Default: each mail's Return-Path, else its From.")
@click.option("--unverified", is_flag=True, help="Do not vouch for the senders: a whitelist then needs DKIM.")
@json_option
def import_(paths: tuple[Path, ...], recipient: str, sender: str | None, unverified: bool, as_json: bool) -> None:
    """Accept and process .eml and .msg files, mbox files, Maildirs or folders now. It is safe to repeat."""
    # Imported here, since `deliver` needs neither the reader nor the database.
    from mailchute_console.importing import Import
    from mailchute_console.views import show_mail_list

    stores = open_stores()
    job = Import(stores, recipient, sender, vouched=not unverified, actor=operator(), complain=remark)
    if not unverified:
        remark("Imported mail counts as verified, since you vouch for it. Pass --unverified if you do not.")
    show_mail_list(stores.database, _with_progress(job.run(paths)), as_json, if_empty="No mail was imported.")
    if job.failures or not job.imported:
        sys.exit(1)


def _typed_envelope(sender: str, recipient: str, client_address: str | None) -> Envelope:
    sender, recipient = (address.strip().removeprefix("<").removesuffix(">") for address in (sender, recipient))
    if not all(split_address(recipient)):
        raise BadInput(f"The recipient {recipient!r} is not an address. `mailchute mailbox list` shows them.")
    try:
        client = str(ip_address(client_address)) if client_address else ""
    except ValueError:
        raise BadInput(f"The client address {client_address!r} is not an IP address.") from None
    return Envelope(sender, recipient, client, vouched=client_address is None)


def _with_progress(mails: Iterator[Mail]) -> Iterator[Mail]:
    with progress_bar() as progress:
        yield from progress.track(mails, description="Importing")

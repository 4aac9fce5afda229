"""`mailchute mail`."""

import sys
from typing import Any

import click

from mailchute.queries.listing import every
from mailchute.queries.mail import get_mail, get_story, list_mail, raw_copy
from mailchute.vocabulary import Status
from mailchute_console.context import decisions, open_stores, operator
from mailchute_console.erasures import confirm_erasing, erasing_options, show_erasures
from mailchute_console.options import filter_of, limit_for, limit_option, mail_filters
from mailchute_console.output import json_option, print_json, remark
from mailchute_console.views import show_document_list, show_mail_list, show_story

ids_argument = click.argument("mail_ids", metavar="ID...", nargs=-1, required=True)


@click.group()
def mail() -> None:
    """Find mail, see what became of it, and decide about held mail. Ids may be shortened."""


@mail.command("list")
@click.argument("words", nargs=-1)
@mail_filters
@limit_option
@json_option
def list_(words: tuple[str, ...], text: str | None, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List mail, newest first. WORDS are searched for, as with --text."""
    stores = open_stores()
    wanted = filter_of(stores, text=" ".join([*words, text or ""]), **filters)
    show_mail_list(stores.database, every(stores.database, list_mail, wanted, limit_for(limit, as_json)), as_json)


@mail.command()
@click.argument("mail_id", metavar="ID")
@json_option
def show(mail_id: str, as_json: bool) -> None:
    """Tell one mail's story: its verdict, its parts, and who did what. ID may be a raw key."""
    with open_stores().database.read() as connection:
        story = get_story(connection, mail_id)
    if as_json:
        print_json([story.as_json()])
    else:
        show_story(story)


@mail.command()
@click.argument("mail_id", metavar="ID")
def raw(mail_id: str) -> None:
    """Write a mail to standard output, byte for byte."""
    stores = open_stores()
    with stores.database.read() as connection:
        found = get_mail(connection, mail_id)
    sys.stdout.buffer.write(raw_copy(stores.raw, found).content)


@mail.command()
@ids_argument
@click.option("--tag", help="File its documents under this tag instead of the one it was sent to.")
@json_option
def release(mail_ids: tuple[str, ...], tag: str | None, as_json: bool) -> None:
    """Process held or discarded mail, whoever sent it."""
    stores = open_stores()
    decide = decisions(stores)
    show_mail_list(stores.database, (decide.release(mail_id, tag) for mail_id in mail_ids), as_json)


@mail.command()
@ids_argument
@json_option
def discard(mail_ids: tuple[str, ...], as_json: bool) -> None:
    """Set held, failed or empty mail aside. It stays stored, and can still be released."""
    stores = open_stores()
    decide = decisions(stores)
    show_mail_list(stores.database, (decide.discard(mail_id) for mail_id in mail_ids), as_json)


@mail.command()
@click.argument("mail_id", metavar="ID")
@click.option("--domain", "whole_domain", is_flag=True, help="Whitelist the sender's whole domain.")
@json_option
def allow(mail_id: str, whole_domain: bool, as_json: bool) -> None:
    """Whitelist the sender of a held mail, and release their verified mail."""
    stores = open_stores()
    entry, theirs = decisions(stores).allow_sender(mail_id, whole_domain=whole_domain)
    still_held = sum(each.status is Status.HELD for each in theirs)
    remark(f"{entry} is on the whitelist. Released: {len(theirs) - still_held}. Still held: {still_held}.")
    show_mail_list(stores.database, theirs, as_json)


@mail.command()
@click.argument("mail_id", metavar="ID")
@click.argument("position", type=int)
@json_option
def promote(mail_id: str, position: int, as_json: bool) -> None:
    """Make a document of a skipped, rejected or duplicate part. `mail show` gives its POSITION."""
    stores = open_stores()
    show_document_list([decisions(stores).promote(mail_id, position)], as_json, stores.settings.document_bucket)


@mail.command()
@ids_argument
@erasing_options
def erase(mail_ids: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase mail for good: every copy, its record, and the documents that no other mail links to."""
    from mailchute_worker.operations import eraser  # loads the mail reader, which `list` and `show` do without

    stores = open_stores()
    planned = eraser.plan_by_id(stores, mail_ids)
    if not (dry_run or yes):
        confirm_erasing(planned)
    if not dry_run:
        eraser.erase(stores, planned, operator())
    show_erasures(planned, as_json, dry_run=dry_run)

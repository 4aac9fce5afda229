"""`mailchute inbox`."""

import click

from mailchute.mailboxes.directory import get_mailbox
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.inbox import newest_mail, rows_of, unconverted
from mailchute.stores import Stores
from mailchute_console.context import open_stores
from mailchute_console.output import json_option, print_json, print_table, remark


@click.command()
@click.argument("name", metavar="ORG/NAME")
@click.option("--limit", type=click.IntRange(1), help="Fewer rows than the mailbox's --max-emails.")
@click.option("--no-wait", is_flag=True, help="Give files that no worker has converted yet a parseError.")
@click.option("--convert-again", is_flag=True, help="First queue all the mailbox's files that have a parseError.")
@json_option
def inbox(name: str, limit: int | None, no_wait: bool, convert_again: bool, as_json: bool) -> None:
    """Print a mailbox's newest mail as rows, newest first. With --json they hold the parsed attachments."""
    stores = open_stores()
    with stores.database.read() as connection:
        mailbox = get_mailbox(connection, name)
        mail_ids = newest_mail(connection, mailbox, limit)
    if convert_again:
        _convert_again(stores, mailbox)
    if as_json and stores.settings.convert and not no_wait:
        _convert_missing(stores, mailbox, mail_ids)
    rows = rows_of(stores, mailbox, mail_ids)
    if as_json:
        print_json(rows)
    else:
        cells = (
            (row["sent"], row["from"], row["subject"], [file["name"] for file in row["attachments"]]) for row in rows
        )
        print_table(("sent", "from", "subject", "attachments"), cells, if_empty="No mail yet.")


def _convert_again(stores: Stores, mailbox: Mailbox) -> None:
    from mailchute_worker.handoff.converting import convert_again

    remark(f"Queued {convert_again(stores, mailbox)} file(s) for conversion.")


def _convert_missing(stores: Stores, mailbox: Mailbox, mail_ids: list[str]) -> None:
    with stores.database.read() as connection:
        missing = unconverted(connection, mailbox, mail_ids)
    if missing:
        from mailchute_worker.handoff.converting_now import convert_now  # slow to load, and seldom needed

        remark(f"Converting {len(missing)} file(s).")
        convert_now(stores, mailbox, mail_ids)

"""`mailchute work-items`."""

from functools import partial
from pathlib import Path
from typing import IO

import click

from mailchute.errors import BadInput
from mailchute.queries.listing import SHORT_ID, Filter, every
from mailchute.queries.work_items import ItemStatus, WorkItem, get_work_item, list_work_items, work_item_file
from mailchute_console.context import open_stores
from mailchute_console.options import all_of, limit_for, limit_option
from mailchute_console.output import json_option, print_fields, print_json, print_table, remark, say, when
from mailchute_worker.handoff.export import LIST_NAME, export_items
from mailchute_worker.handoff.leasing import LEASE_SECONDS, complete_item, fail_item, renew_item, reserve_item

_item_id = click.argument("item_id", metavar="ID")
_held_item = all_of(_item_id, click.option("--lease", required=True, help="As `reserve` printed it."), json_option)
_seconds = click.option("--seconds", type=float, default=LEASE_SECONDS, show_default=True, help="The lease's length.")


@click.group("work-items")
def work_items() -> None:
    """List, reserve, finish and export work items. Ids may be shortened."""


@work_items.command("list")
@click.argument("name", metavar="[ORG/NAME]", required=False)
@click.option("--mailbox", metavar="ORG/NAME")
@click.option("--status", type=click.Choice([str(status) for status in ItemStatus]))
@limit_option
@json_option
def list_(name: str | None, mailbox: str | None, status: str | None, limit: int | None, as_json: bool) -> None:
    """List work items, newest first."""
    page = partial(list_work_items, status=status)
    items = every(open_stores().database, page, Filter(mailbox=name or mailbox), limit_for(limit, as_json))
    if as_json:
        print_json(item.as_json() for item in items)
    else:
        cells = ((it.id[:SHORT_ID], when(it.received_at), it.mailbox, it.kind, it.status, it.subject) for it in items)
        print_table(("id", "received", "mailbox", "kind", "status", "subject"), cells, if_empty="No work items.")


@work_items.command()
@_item_id
@json_option
def show(item_id: str, as_json: bool) -> None:
    """Show a work item. --json adds its payload."""
    with open_stores().database.read() as connection:
        _show(get_work_item(connection, item_id), as_json)


@work_items.command()
@_item_id
@click.argument("name")
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="Default: standard output.")
def file(item_id: str, name: str, output: IO[bytes]) -> None:
    """Fetch one file of a work item."""
    stores = open_stores()
    with stores.database.read() as connection:
        content = work_item_file(stores, get_work_item(connection, item_id), name)
    if output.isatty():
        raise BadInput("The file could garble the terminal. Pass -o FILE, or redirect the output.")
    output.write(content)


@work_items.command()
@click.argument("name", metavar="ORG/NAME")
@click.option("--item", "item_id", metavar="ID", help="This item, instead of the oldest.")
@_seconds
@json_option
def reserve(name: str, item_id: str | None, seconds: float, as_json: bool) -> None:
    """Take the oldest waiting item under a lease. If none waits, nothing goes to standard output."""
    if reserved := reserve_item(open_stores().database, name, seconds=seconds, item_id=item_id):
        _show(reserved.item, as_json, lease=reserved.lease)
    else:
        remark("That work item is not waiting." if item_id else "No work item waits.")


@work_items.command()
@_held_item
@_seconds
def renew(item_id: str, lease: str, seconds: float, as_json: bool) -> None:
    """Keep a reserved item for longer."""
    _show(renew_item(open_stores().database, item_id, lease, seconds=seconds), as_json)


@work_items.command()
@_held_item
def complete(item_id: str, lease: str, as_json: bool) -> None:
    """End a reserved item as done."""
    _show(complete_item(open_stores().database, item_id, lease), as_json)


@work_items.command()
@_held_item
@click.option("--error", default="", help="What went wrong.")
@click.option("--retry", is_flag=True, help="Put it back for the next consumer.")
def fail(item_id: str, lease: str, error: str, retry: bool, as_json: bool) -> None:
    """End a reserved item as failed."""
    _show(fail_item(open_stores().database, item_id, lease, error=error, retry=retry), as_json)


@work_items.command()
@click.argument("name", metavar="ORG/NAME")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
def export(name: str, folder: Path, as_json: bool) -> None:
    """Write the waiting items and their files for Robocorp's client. They stay waiting."""
    count, path = export_items(open_stores(), name, folder), (folder / LIST_NAME).absolute()
    if as_json:
        print_json([{"count": count, "path": str(path) if count else None}])
    elif count:
        say(f"Wrote {count} work item(s). Set RC_WORKITEM_ADAPTER=FileAdapter and RC_WORKITEM_INPUT_PATH={path}")
    else:
        say(f"No work item waits, so there is no {LIST_NAME}: Robocorp's client refuses an empty one.")


def _show(item: WorkItem, as_json: bool, **more: str) -> None:
    fields = item.as_json() | more
    if as_json:
        print_json([fields])
    else:
        fields["payload"] = [error["message"] for error in item.payload.get("errors", ())]
        print_fields({name.replace("_", " ").capitalize(): value for name, value in fields.items()})

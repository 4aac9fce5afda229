"""Writes work items as the FileAdapter of `robocorp-workitems` reads them."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mailchute.mailboxes.directory import get_mailbox
from mailchute.queries.work_items import WorkItem, items_by_id, waiting_items, work_item_file
from mailchute.stores import Stores

LIST_NAME = "work-items.json"


def export_items(stores: Stores, name: str, folder: Path, org: str | None = None) -> int:
    """Writes the waiting items, oldest first. They stay waiting."""
    with stores.database.read() as connection:
        waiting = waiting_items(connection, get_mailbox(connection, name, org).id)
    return write_items(stores, waiting, folder)


def write_items(stores: Stores, item_ids: Iterable[str], folder: Path) -> int:
    """The list appears last and whole. With no item there is none, since the client refuses an empty one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LIST_NAME).unlink(missing_ok=True)  # or a robot would do an earlier export's items again
    unfinished, count = folder / f"{LIST_NAME}.part", 0
    try:
        with unfinished.open("w") as listing:
            for count, item in enumerate(_each(stores, item_ids), 1):
                listing.write(("[" if count == 1 else ",\n") + json.dumps(_with_files_written(stores, item, folder)))
            listing.write("]\n")
        if count:
            unfinished.replace(folder / LIST_NAME)
    finally:
        unfinished.unlink(missing_ok=True)
    return count


def _each(stores: Stores, item_ids: Iterable[str]) -> Iterator[WorkItem]:
    for item_id in item_ids:
        with stores.database.read() as connection:
            found = items_by_id(connection, [item_id])
        yield from found


def _with_files_written(stores: Stores, item: WorkItem, folder: Path) -> dict[str, Any]:
    (folder / item.id).mkdir(exist_ok=True)
    for name in item.files:
        (folder / item.id / name).write_bytes(work_item_file(stores, item, name))
    errors = {"errors": item.payload["errors"]} if "errors" in item.payload else {}
    files = {name: f"{item.id}/{name}" for name in item.files}
    return {"id": item.id, "payload": item.payload, **errors, "files": files}

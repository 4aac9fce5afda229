"""`mailchute documents`."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from mailchute.errors import BadInput, NotFound
from mailchute.export import INDEX_NAME, export_name, id_in_export_name
from mailchute.queries.documents import content_of, get_document, list_documents
from mailchute.queries.listing import every
from mailchute.stores import Stores
from mailchute_console.context import decisions, open_stores
from mailchute_console.exporting import FolderExport
from mailchute_console.options import document_filters, filter_of, limit_for, limit_option
from mailchute_console.output import json_option, print_json, progress_bar, remark, say
from mailchute_console.views import show_document_list


@click.group()
def documents() -> None:
    """List, fetch, export and void documents. Ids may be shortened."""


@documents.command("list")
@document_filters
@click.option("--voided", is_flag=True, help="List the voided documents instead.")
@limit_option
@json_option
def list_(voided: bool, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List documents, newest first."""
    stores = open_stores()
    wanted = filter_of(stores, **filters)
    found = every(stores.database, partial(list_documents, voided=voided), wanted, limit_for(limit, as_json))
    show_document_list(found, as_json, stores.settings.document_bucket)


@documents.command()
@click.argument("document_id", metavar="ID")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output.")
def get(document_id: str, output: Path | None) -> None:
    """Fetch one document's bytes."""
    stores = open_stores()
    with stores.database.read() as connection:
        document = get_document(connection, document_id)
    if output and str(output) != "-":
        output.write_bytes(content_of(stores.documents, document))
        remark(f"Wrote {document.name} to {output}.")
    elif sys.stdout.isatty():
        raise BadInput(f"{document.name} would garble the terminal. Pass -o FILE, or redirect the output.")
    else:
        sys.stdout.buffer.write(content_of(stores.documents, document))


@documents.command()
@click.argument("document_id", metavar="ID")
@click.option("--reason", default="", help="Why, for the mail's history.")
@json_option
def void(document_id: str, reason: str, as_json: bool) -> None:
    """Withdraw a wrong document. It leaves the lists, and a replay does not bring it back."""
    stores = open_stores()
    document = decisions(stores).void(document_id, reason)
    if as_json:
        print_json([document.as_json(stores.settings.document_bucket)])
    else:
        say(f"Voided {document.name} ({document.id}).")


@documents.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@document_filters
@json_option
def export(folder: Path, as_json: bool, **filters: Any) -> None:
    """Write documents into a folder, with an index.csv that lists them. A second run fetches only what is missing."""
    stores = open_stores()
    job = FolderExport(stores, folder, complain=remark)
    earlier = set(folder.glob("*"))
    with progress_bar() as progress:
        for document in progress.track(job.run(filter_of(stores, **filters)), description="Exporting"):
            earlier.discard(folder / export_name(document))
            if as_json:
                print_json([document.as_json(stores.settings.document_bucket) | {"file": export_name(document)}])
    _name_withdrawn(stores, sorted(earlier))
    remark(f"Exported {job.exported} document(s). {folder / INDEX_NAME} lists them.")
    sys.exit(1 if job.failures else 0)


def _name_withdrawn(stores: Stores, files: Iterable[Path]) -> None:
    """The files stay, since the folder is the operator's."""
    for file in files:
        if short_id := id_in_export_name(file.name):
            try:
                with stores.database.read() as connection:
                    fate = get_document(connection, short_id).voided_at and "was voided"
            except NotFound:
                fate = "was erased, or is not in this database"
            if fate:
                remark(f"{file} is left from an earlier export. Its document {fate}.")

"""`mailchute inspect`."""

import sys
from typing import Any

import click

from mailchute.errors import BadInput
from mailchute.records import Part
from mailchute.vocabulary import Status
from mailchute_console.context import current_settings
from mailchute_console.importing import require_saved_mail
from mailchute_console.output import json_option, print_fields, print_json, remark
from mailchute_console.views import show_parts
from mailchute_worker.processing.mail_verdict import from_address
from mailchute_worker.processing.part_verdicts import parts_as_previewed
from mailchute_worker.reading import Reading, read_mail


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
def inspect(files: tuple[str, ...], as_json: bool) -> None:
    """Show what each mail would give under default rules. Nothing is stored. A FILE of - is standard input."""
    settings, failures = current_settings(), 0
    for file in files:
        try:
            with click.open_file(file, "rb") as opened:
                content = opened.read()
            require_saved_mail(content)
        except (OSError, BadInput) as error:
            remark(f"{file}: {error.strerror if isinstance(error, OSError) else error}")
            failures += 1
            continue
        reading = read_mail(content, settings)
        _show(_summary(file, reading), parts_as_previewed(reading.files), as_json)
    sys.exit(bool(failures))


def _summary(file: str, reading: Reading) -> dict[str, Any]:
    headers, failure = reading.headers, reading.failure
    return {
        "file": file,
        "subject": headers.subject,
        "from": from_address(headers),
        "message_id": headers.message_id,
        "status": Status.FAILED if failure else Status.PROCESSED,
        "reason": failure and failure.reason,
        "detail": failure and failure.detail,
    }


def _show(summary: dict[str, Any], parts: list[Part], as_json: bool) -> None:
    if as_json:
        return print_json([summary | {"parts": [part.as_json() for part in parts]}])
    print_fields({name.title().replace("_Id", "-ID"): value for name, value in summary.items()})
    click.echo()
    show_parts(parts)
    return click.echo()

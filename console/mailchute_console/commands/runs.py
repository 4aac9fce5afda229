"""`mailchute runs`."""

from functools import partial

import click

from mailchute.queries.listing import SHORT_ID, Filter, every
from mailchute.queries.runs import Run, RunStatus, get_run, list_runs
from mailchute_console.context import open_stores
from mailchute_console.options import limit_for, limit_option
from mailchute_console.output import json_option, print_fields, print_json, print_table, say, when
from mailchute_worker.handoff.by_hand import retry_run, start_run

_run_id = click.argument("run_id", metavar="ID")


@click.group()
def runs() -> None:
    """List, start and retry runs. A worker performs them. Ids may be shortened."""


@runs.command("list")
@click.argument("name", metavar="[ORG/NAME]", required=False)
@click.option("--mailbox", metavar="ORG/NAME")
@click.option("--status", type=click.Choice([str(status) for status in RunStatus]))
@limit_option
@json_option
def list_(name: str | None, mailbox: str | None, status: str | None, limit: int | None, as_json: bool) -> None:
    """List runs, newest first."""
    wanted, page = Filter(mailbox=name or mailbox), partial(list_runs, status=status)
    found = every(open_stores().database, page, wanted, limit_for(limit, as_json))
    if as_json:
        print_json(run.as_json() for run in found)
    else:
        columns = ("id", "created", "mailbox", "trigger", "status", "mails", "error")
        print_table(columns, map(_cells, found), if_empty="No runs.")


@runs.command()
@_run_id
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show what became of a run, and which mail it holds."""
    with open_stores().database.read() as connection:
        run = get_run(connection, run_id)
    if as_json:
        print_json([run.as_json()])
    else:
        fields = run.as_json() | {"mail_ids": [mail_id[:SHORT_ID] for mail_id in run.mail_ids]}
        print_fields({name.replace("_", " ").capitalize(): value for name, value in fields.items()})


@runs.command()
@click.argument("name", metavar="ORG/NAME")
@click.option("--mail", "mail_id", metavar="ID", help="Run for this past mail: the inbox as it was then, or its item.")
@json_option
def start(name: str, mail_id: str | None, as_json: bool) -> None:
    """Start a run by hand, even if the mailbox is paused or its trigger is off."""
    _report(start_run(open_stores(), name, mail_id=mail_id), as_json)


@runs.command()
@_run_id
@json_option
def retry(run_id: str, as_json: bool) -> None:
    """Try a failed or retrying run again now."""
    _report(retry_run(open_stores().database, run_id), as_json)


def _cells(run: Run) -> tuple[object, ...]:
    return run.id[:SHORT_ID], when(run.received_at), run.mailbox, run.trigger, run.status, len(run.mail_ids), run.error


def _report(run: Run, as_json: bool) -> None:
    if as_json:
        print_json([run.as_json()])
    else:
        say(f"The run waits for a worker. `mailchute runs show {run.id[:SHORT_ID]}` follows it.")

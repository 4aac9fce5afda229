"""`mailchute migrate` and `mailchute postfix`."""

from pathlib import Path

import click

from mailchute.migrations import HEAD
from mailchute_console.context import current_settings, open_stores
from mailchute_console.output import say
from mailchute_handler.postfix import compile_pipe_command, write_postfix_config


@click.command()
def migrate() -> None:
    """Create or upgrade the database schema. It is safe to repeat, and SQLite does it by itself."""
    database = open_stores().database
    before = database.migrate()
    say(f"The {database.name} schema {'is already' if before == HEAD else 'is now'} at version {HEAD}.")


@click.group()
def postfix() -> None:
    """Set Postfix up."""


@postfix.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def config(directory: Path) -> None:
    """Write main.cf, master.cf and their tables into DIR, from the settings."""
    for path in write_postfix_config(current_settings(), directory):
        say(f"Wrote {path}")
    compile_pipe_command()

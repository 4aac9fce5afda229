"""`mailchute config`."""

from pathlib import Path

import click

from mailchute.settings.writing import masked_toml, write_settings
from mailchute_console.context import current_settings
from mailchute_console.output import say


@click.command()
@click.option(
    "--write",
    "file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write them to FILE instead, secrets included, for its owner's eyes only (mode 0600).",
)
def config(file: Path | None) -> None:
    """Check the settings, and print those in force as TOML, with secrets masked."""
    if file:
        write_settings(current_settings(), file)
        say(f"Wrote {file}")
    else:
        click.echo(masked_toml(current_settings()), nl=False)

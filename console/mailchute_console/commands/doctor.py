"""`mailchute doctor`."""

import sys
import textwrap

import click

from mailchute.deadline import PATIENCE_SECONDS
from mailchute.text import one_line
from mailchute_console.checkup import Finding, Level, examine
from mailchute_console.context import current_settings, open_stores
from mailchute_console.output import json_option, line_width, print_json

_INDENT = 27
_COLOURS = {Level.OK: "green", Level.SKIPPED: "bright_black", Level.WARNING: "yellow", Level.FAILED: "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check every service and setting, and say how to fix what is wrong. Exits 1 if a check fails."""
    stores = open_stores(current_settings().model_copy(update={"service_timeout_seconds": PATIENCE_SECONDS}))
    has_failed = False
    for name, finding in examine(stores):
        has_failed |= finding.level is Level.FAILED
        if as_json:
            print_json([{"check": name, "status": finding.level, "detail": finding.detail, "fix": finding.fix}])
        else:
            _print(name, finding)
    sys.exit(int(has_failed))


def _print(name: str, finding: Finding) -> None:
    level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
    click.echo(f"{level} {name:<17} {_wrapped(finding.detail)}")
    if finding.fix:
        click.echo(" " * _INDENT + _wrapped(f"Fix: {finding.fix}"))


def _wrapped(text: str) -> str:
    """Paths and commands stay whole, so that they can be copied."""
    lines = textwrap.wrap(
        one_line(text), max(line_width() - _INDENT, 30), break_long_words=False, break_on_hyphens=False
    )
    return ("\n" + " " * _INDENT).join(lines)

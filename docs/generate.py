"""Writes the two reference pages from the code. A test fails while they are out of date."""

from collections.abc import Iterator
from pathlib import Path

import click

from mailchute.settings.loading import KEYS, PREFIX
from mailchute.settings.model import Settings
from mailchute_console.cli import mailchute

_GENERATED = "<!-- Written by scripts/reference. Change the code, not this page. -->"
_ABOUT_SETTINGS = """\
Each setting is a variable, or a key in a TOML file: `MAILCHUTE_MAX_PARTS=2000` is `max_parts = 2000`. A variable wins
over the file, and an empty one counts as unset. The file is the one given by `--config`, else by `MAILCHUTE_CONFIG`,
else `/etc/mailchute/config.toml` if that exists. Lists are separated by commas, and a size may be `40MB`.
A misspelt name is an error, and `mailchute config` shows what is in force.

With none of the stores set, everything is embedded. Set the database, both buckets and RabbitMQ together, or set
`MAILCHUTE_DATA_DIR` as well to keep the rest embedded. S3 takes the usual `AWS_*` variables, which the file spells
in lower case: `aws_access_key_id`."""
_ABOUT_COMMANDS = """\
`--json` prints one object a line and nothing else on standard output. Ids may be shortened to four or more
characters. Times are UTC. `--config FILE` works with every command. Errors go to standard error."""


def pages() -> dict[str, str]:
    return {"settings.md": "\n".join(_settings()) + "\n", "commands.md": "\n".join(_commands()) + "\n"}


def _settings() -> Iterator[str]:
    yield from (
        _GENERATED,
        "",
        "# Settings",
        "",
        _ABOUT_SETTINGS,
        "",
        "| Variable | Default | Meaning |",
        "|---|---|---|",
    )
    for key in KEYS:
        field = Settings.model_fields[key]
        default = "" if field.default in (None, ()) else f"`{str(field.default).lower()}`"
        yield f"| `{PREFIX}{key.upper()}` | {default} | {field.description} |"


def _commands() -> Iterator[str]:
    root = click.Context(mailchute, info_name="mailchute", terminal_width=110)
    yield from (_GENERATED, "", "# Commands", "", _ABOUT_COMMANDS, "", "```", root.get_help(), "```")
    for context in _leaves(root):
        yield from ("", f"## {context.command_path}", "", "```", context.get_help(), "```")


def _leaves(context: click.Context) -> Iterator[click.Context]:
    if not isinstance(context.command, click.Group):
        yield context
        return
    for name in context.command.list_commands(context):
        if command := context.command.get_command(context, name):
            yield from _leaves(click.Context(command, context, info_name=name))


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")

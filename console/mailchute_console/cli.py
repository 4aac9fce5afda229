"""The `mailchute` command. A command's module is imported only when it runs, which keeps `--help` quick."""

import atexit
import gc
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from mailchute.errors import MailchuteError
from mailchute.text import one_line

# Section -> command -> its module in `commands`, and its line in the help.
COMMANDS = {
    "Everyday": {
        "mailbox": ("mailbox", "Create mailboxes and set their rules."),
        "mail": ("mail", "Find mail, see what became of it, release or discard it."),
        "documents": ("documents", "List, fetch, export and void documents."),
        "import": ("intake", "Accept and process saved mail now."),
        "inspect": ("inspect", "Show what a mail would give, storing nothing."),
    },
    "Hand-off": {
        "inbox": ("inbox", "Print a mailbox's newest mail as rows."),
        "runs": ("runs", "List, start and retry runs."),
        "work-items": ("work_items", "List, reserve, finish and export work items."),
    },
    "Processes": {
        "serve": ("serve", "Run SMTP, a worker and the web inbox on this machine."),
        "handler": ("processes", "Take mail from Postfix."),
        "worker": ("processes", "Turn stored mail into documents."),
        "web": ("web", "Run the web inbox and the API."),
        "deliver": ("intake", "Accept one mail from standard input."),
    },
    "Operating": {
        "status": ("status", "Show the backlog and what needs attention."),
        "doctor": ("doctor", "Check every service and setting."),
        "replay": ("replay", "Process stored mail again, under today's rules."),
        "reconcile": ("reconcile", "Prove that stores and records agree."),
        "prune": ("prune", "Erase old mail."),
    },
    "Setting up": {
        "config": ("config", "Check and show the settings in force."),
        "migrate": ("setup", "Create or upgrade the database schema."),
        "postfix": ("setup", "Write Postfix's configuration."),
        "token": ("access", "Create and revoke API tokens."),
        "link": ("access", "Make a personal sign-in link for the web inbox."),
    },
}
_MODULE_OF = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        offered = vars(import_module(f"mailchute_console.commands.{_MODULE_OF[cmd_name]}")).values()
        return _taking_config(
            next(each for each in offered if isinstance(each, click.Command) and each.name == cmd_name)
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, (_, summary) in section.items()])


def _config_option(*, hidden: bool) -> click.Option:
    def remember(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
        if path:
            context.meta["config"] = path

    about = "TOML file of settings. Default: $MAILCHUTE_CONFIG, else /etc/mailchute/config.toml."
    file = click.Path(path_type=Path, readable=False)
    return click.Option(["--config"], type=file, callback=remember, expose_value=False, hidden=hidden, help=about)


def _taking_config(command: click.Command) -> click.Command:
    """`--config` works before or after a command's name."""
    if not any(parameter.name == "config" for parameter in command.params):
        command.params.append(_config_option(hidden=True))
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        _taking_config(subcommand)
    return command


@click.group(cls=_LazyGroup, params=[_config_option(hidden=False)], context_settings={"max_content_width": 110})
@click.version_option(package_name="mailchute")
@click.help_option("-h", "--help")
def mailchute() -> None:
    """Turns the mail that suppliers send into documents."""


def main() -> None:
    atexit.register(gc.freeze)  # or Python ends by searching every imported object for cycles
    try:
        mailchute(prog_name="mailchute")
    except (MailchuteError, OSError) as error:
        about_a_file = (
            isinstance(error, OSError) and error.filename and f"{os.fsdecode(error.filename)}: {error.strerror}"
        )
        click.echo(f"Error: {one_line(about_a_file or str(error))}", err=True)
        sys.exit(1)

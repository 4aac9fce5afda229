"""The options by which `mailbox create` and `mailbox set` change rules."""

import shlex
from typing import Any

import click

from mailchute.file_types import ANY, FILE_TYPES
from mailchute.mailboxes.editing import edited, whitelist_changes
from mailchute.mailboxes.model import Rules
from mailchute.mailboxes.whitelist import parse_entries
from mailchute.text import parse_byte_size
from mailchute.vocabulary import Output
from mailchute_console.options import all_of


def _entries(name: str, about: str) -> Any:
    return click.option(name, multiple=True, metavar="ENTRY", help=about)


def _switch(name: str, about: str, field: str | None = None) -> Any:
    return click.option(f"--{name}/--no-{name}", field or name.replace("-", "_"), default=None, help=about)


def _command(name: str, about: str) -> Any:
    return click.option(name, type=lambda text: tuple(shlex.split(text)), metavar="COMMAND", help=about)


def _size(name: str, field: str, about: str) -> Any:
    return click.option(name, field, type=parse_byte_size, metavar="SIZE", help=about)


rule_options = all_of(
    _entries("--whitelist", "Add senders: an address, a domain or *.domain. With no entry, anyone may send."),
    _entries("--no-proof", "Add a whitelist entry that needs neither SPF nor DKIM, and so can be forged."),
    _entries("--forwarder", "Trust all that this address or domain forwards, if it passes SPF."),
    click.option("--tags", "--tag", "tags", multiple=True, help="The enabled tags. Mail without one gets the first."),
    click.option(
        "--types", "--type", "types", multiple=True, help=f"Accepted files: {', '.join(FILE_TYPES)} or {ANY}."
    ),
    _size("--max-file-size", "max_file_bytes", "Largest document. Default: 10MiB."),
    _switch("body-as-document", "Make the body a document when no file is one."),
    click.option("--output", type=click.Choice([str(each) for each in Output]), help="Default: documents."),
    click.option("--owner", help="Whom runs are started as."),
    click.option("--notify", multiple=True, metavar="ADDRESS", help="Add people to tell of mail that needs attention."),
    _switch("receipts", "Tell verified senders what became of each file."),
    click.option("--webhook", "event_url", metavar="URL", help="Send events here. An empty value removes it."),
    _command("--event-command", "Send events to this program instead."),
    click.option("--target-url", metavar="URL", help="Start runs by calling this. An empty value removes it."),
    _command("--target-command", "Start runs with this program instead. No shell is used."),
    _switch("trigger", "Start a run for new mail. Default: on."),
    click.option("--max-emails", type=int, help="Rows in an inbox run. Default: 100."),
    _switch("include-attachments", "Put attachments into inbox rows. Default: on."),
    _switch("parse", "Parse mail for work items, or hand it on raw. Default: on.", "parse_mail"),
    _size("--max-payload-size", "max_payload_bytes", "Largest payload of a work item. Default: 100000."),
)
removal_options = all_of(
    _entries("--remove-whitelist", "Remove senders from the whitelist."),
    _entries("--require-proof", "Make a --no-proof entry need SPF or DKIM again."),
    _entries("--remove-forwarder", "Stop trusting a forwarder."),
    click.option("--remove-notify", multiple=True, metavar="ADDRESS", help="Stop telling someone."),
)
_INSTEAD_OF = {"event_url": "event_command", "target_url": "target_command"}


def changes_from(rules: Rules, options: dict[str, Any]) -> dict[str, Any]:
    """Lists of senders and people are added to and removed from. Every other option replaces its value."""
    given = {name: value for name, value in options.items() if value is not None}

    def take(name: str) -> tuple[str, ...]:
        return tuple(given.pop(name, ()))

    no_proof, forwarders = take("no_proof"), take("forwarder")
    changes = whitelist_changes(rules, take("whitelist"), take("remove_whitelist"))
    changes["address_whitelist"] += parse_entries(no_proof)
    changes["no_proof"] = edited(rules.no_proof, no_proof, take("require_proof"), "the list that needs no proof")
    changes["forwarders"] = edited(rules.forwarders, forwarders, take("remove_forwarder"), "the list of forwarders")
    changes["notify"] = edited(rules.notify, take("notify"), take("remove_notify"), "the list to notify")
    changes |= {name: ",".join(values) for name in ("tags", "types") if (values := take(name))}
    for url, command in _INSTEAD_OF.items():
        if given.get(url) or given.get(command):
            changes |= {url: None, command: ()}
        if url in given:
            given[url] = given[url] or None
    return changes | given

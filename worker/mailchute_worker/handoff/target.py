"""Where a mailbox's runs or events go."""

from dataclasses import dataclass, field

from mailchute.mailboxes.model import Mailbox
from mailchute.vocabulary import Output

# Waits double from `retry_seconds` up to an hour, which by default makes these attempts last three days.
ATTEMPTS = 82
LONGEST_WAIT = 3600
THREADS = 128  # a mailbox takes one at most, and they exist only during a call


@dataclass(frozen=True, slots=True)
class Target:
    url: str | None = field(repr=False)
    command: tuple[str, ...]
    secret: str = field(repr=False)

    def __bool__(self) -> bool:
        return bool(self.url or self.command)


def run_target(mailbox: Mailbox) -> Target:
    return Target(mailbox.target_url, mailbox.target_command, mailbox.target_secret)


def event_target(mailbox: Mailbox) -> Target:
    return Target(mailbox.event_url, mailbox.event_command, mailbox.event_secret)


def why_no_runs(mailbox: Mailbox) -> str | None:
    change = f"`mailchute mailbox set {mailbox.name}`"
    if mailbox.output is Output.DOCUMENTS:
        return f"{mailbox.name} makes documents, not runs. Give {change} --output inbox or --output work-items."
    if not run_target(mailbox):
        return f"{mailbox.name} has no target. Give {change} a --target-url or a --target-command."
    return None

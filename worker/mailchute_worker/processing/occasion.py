"""Why a copy is processed, and what came of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from mailchute.records import Mail, Part


class Cause(Enum):
    ARRIVAL = auto()  # a job, or `import`
    REPLAY = auto()  # today's rules may add documents to a processed mail
    DECISION = auto()  # a person has just left a note


class Dns(Enum):
    """What to do where the sender's proof needs DNS."""

    CACHED = auto()  # never wait; leave the mail for later
    ASK = auto()  # wait; leave the mail for later during an outage
    ASK_OR_HOLD = auto()  # wait; hold the mail during an outage


@dataclass(frozen=True, slots=True)
class Occasion:
    cause: Cause
    actor: str = "mailchute"
    dns: Dns = Dns.ASK_OR_HOLD
    dry_run: bool = False
    gave_up: str | None = None  # why every attempt failed. The mail is recorded as failed without being read


@dataclass(frozen=True, slots=True)
class Outcome:
    before: Mail | None
    mail: Mail | None  # None if it was erased, or waits for DNS
    new_documents: list[Part] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    voided: list[str] = field(default_factory=list)  # documents that stood until now
    waits_for_dns: bool = False

    @property
    def verdict_changed(self) -> bool:
        before, after = (mail and (mail.status, mail.reason) for mail in (self.before, self.mail))
        return before != after

    @property
    def changed(self) -> bool:
        return self.verdict_changed or bool(self.new_documents)

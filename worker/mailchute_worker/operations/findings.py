"""What `reconcile` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Problem(StrEnum):
    DAMAGED_COPY = "damaged_copy"
    DAMAGED_NOTE = "damaged_note"
    UNFINISHED_ERASURE = "unfinished_erasure"
    UNRECORDED_COPY = "unrecorded_copy"
    UNPROVED_COPY = "unproved_copy"
    MISSING_COPY = "missing_copy"
    UNAPPLIED_DECISION = "unapplied_decision"
    MAILBOX_NOW_KNOWN = "mailbox_now_known"
    INCOMPLETE_RECORD = "incomplete_record"
    MISSING_OBJECT = "missing_object"
    DAMAGED_OBJECT = "damaged_object"
    ORPHAN_OBJECT = "orphan_object"
    STUCK_EVENT = "stuck_event"
    LOST_CONVERSION = "lost_conversion"


@dataclass(frozen=True, slots=True)
class Finding:
    problem: Problem
    subject: str  # an object's key, or an id
    detail: str
    mend: Callable[[], object] | None = None  # None where only a person can. Raises a MailchuteError if it cannot
    repaired: bool = False

    def as_json(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in ("problem", "subject", "detail", "repaired")}
        return shown | {"repairable": self.mend is not None}


@dataclass(slots=True)
class Tally:
    """What was looked at."""

    copies: int = 0
    waiting: int = 0  # of the copies, those whose job has not run yet
    unproved: int = 0  # of the copies, those with no record whose job may be in RabbitMQ
    documents: int = 0
    outage: str | None = None  # why RabbitMQ could not be asked

"""What a check is, and what it can find."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"  # not in use here, or not visible to this user
    WARNING = "warning"  # mail flows, but someone should look
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    detail: str
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    subject: str  # as the first words of a sentence
    run: Callable[[], Iterable[Finding]]
    fix: str  # for when `run` raises or does not return
    seconds: float = 6  # for two tries at a service


def ok(detail: str) -> Finding:
    return Finding(Level.OK, detail)


def skipped(detail: str) -> Finding:
    return Finding(Level.SKIPPED, detail)


def warning(detail: str, fix: str) -> Finding:
    return Finding(Level.WARNING, detail, fix)


def failed(detail: str, fix: str) -> Finding:
    return Finding(Level.FAILED, detail, fix)

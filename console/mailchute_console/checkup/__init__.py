"""The checks of `mailchute doctor`. They run side by side, so services that do not answer cost one wait in all."""

from collections.abc import Iterator
from contextlib import suppress

from mailchute.deadline import Question
from mailchute.errors import MailchuteError
from mailchute.stores import Stores
from mailchute_console.checkup.certificate import certificate_check
from mailchute_console.checkup.findings import Check, Finding, Level, failed
from mailchute_console.checkup.postfix import postfix_checks
from mailchute_console.checkup.setup import setup_checks
from mailchute_console.checkup.stores import store_checks

__all__ = ["Finding", "Level", "examine"]


def examine(stores: Stores) -> Iterator[tuple[str, Finding]]:
    """Each finding with the name of its check, in a fixed order."""
    _load_drivers(stores)
    settings = stores.settings
    checks = [*store_checks(stores), *postfix_checks(settings), certificate_check(settings), *setup_checks(stores)]
    for check, question in [(check, _begin(check)) for check in checks]:
        try:
            findings = question.answer()
        except (MailchuteError, OSError) as error:
            findings = [failed(str(error), check.fix)]
        yield from ((check.name, finding) for finding in findings)


def _load_drivers(stores: Stores) -> None:
    """On a busy machine that takes seconds, which must not count against a service."""
    for store in ("database", "raw", "documents", "jobs", "seen"):
        with suppress(MailchuteError):  # its check meets the same error
            getattr(stores, store)


def _begin(check: Check) -> Question[list[Finding]]:
    return Question(check.subject, lambda: list(check.run()), check.seconds)

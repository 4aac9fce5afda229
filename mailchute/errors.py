"""Errors whose message is one line for a person: the cause, then the fix.

Adapters translate their driver's errors into `Unavailable`, so nothing above them knows a driver.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class MailchuteError(Exception):
    """An error that is expected, and shown without a traceback."""


class BadInput(MailchuteError):
    """What was given or asked for cannot be used."""


class BadSetting(MailchuteError):
    """The settings cannot be used."""


class NotFound(MailchuteError):
    """No such thing exists, or none that the caller may see."""


class Unavailable(MailchuteError):
    """A service failed. The same call may work later."""

    def __init__(self, service: str, cause: object) -> None:
        first_line = str(cause).strip().partition("\n")[0] or repr(cause)
        super().__init__(f"{service} is unavailable: {first_line}")
        self.service = service


def first_complaint(error: "ValidationError") -> tuple[str, str]:
    """The field that failed validation, empty for the whole, and what is wrong with it."""
    first = error.errors()[0]
    return str(first["loc"][0]) if first["loc"] else "", first["msg"].removeprefix("Value error, ")

"""Remembers which mails were accepted lately. It is a shortcut: forgetting costs work, never a second record."""

from typing import Protocol


class Seen(Protocol):
    def origin_of(self, mail_id: str) -> str | None:
        """Where the mail last came from. None if that is not known, also during an outage."""

    def remember(self, mail_id: str, origin: str) -> None:
        """Does nothing during an outage."""

    def forget(self, mail_id: str) -> None: ...

    def check(self) -> None:
        """Raises `Unavailable` unless the store answers."""


class NothingSeen:
    """Leaves it all to the unique keys of the database."""

    def origin_of(self, mail_id: str) -> str | None:
        return None

    def remember(self, mail_id: str, origin: str) -> None:
        pass

    def forget(self, mail_id: str) -> None:
        pass

    def check(self) -> None:
        pass

"""A credential, and what its holder may do."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from mailchute import clock
from mailchute.errors import MailchuteError, NotFound


class Forbidden(MailchuteError):
    """The caller is known, but may not do this."""


class Kind(StrEnum):
    TOKEN = "token"
    LINK = "link"
    SESSION = "session"


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"  # looks and downloads
    CLERK = "clerk"  # decides about mail and documents
    ADMIN = "admin"  # changes mailboxes


@dataclass(frozen=True, slots=True)
class Credential:
    id: str
    kind: Kind
    name: str
    org: str | None  # None for every organization
    role: Role
    created_by: str
    created_at: datetime
    expires_at: datetime | None

    @property
    def actor(self) -> str:
        """The name under which its decisions are recorded."""
        return f"API token {self.name}" if self.kind is Kind.TOKEN else self.name

    @property
    def may_decide(self) -> bool:
        return self.role is not Role.VIEWER

    @property
    def may_administer(self) -> bool:
        return self.role is Role.ADMIN

    @property
    def may_let_in(self) -> bool:
        """Never a token, which could otherwise outlive its own revocation."""
        return self.may_administer and self.kind is Kind.SESSION

    def require(self, allowed: bool) -> None:
        if not allowed and self.kind is Kind.TOKEN:
            raise Forbidden("This token may not do that." if self.may_decide else "This token is read-only.")
        if not allowed:
            raise Forbidden(f"As a {self.role} you may not do that. Ask an administrator.")

    def within(self, org: str | None) -> str | None:
        """The organization to act in: the one asked for if it may be seen, else by default its own."""
        org = (org or "").strip().lower() or self.org
        if self.org not in (None, org):
            raise NotFound(f"There is no organization {org!r}. Yours is {self.org}.")
        return org

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__} | {
            "read_only": not self.may_decide,
            "created_at": clock.stamp(self.created_at),
            "expires_at": self.expires_at and clock.stamp(self.expires_at),
        }

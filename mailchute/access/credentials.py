"""Issues, recognises and revokes credentials. A secret is given out once, and only its hash is kept.

Secrets hold 256 random bits, so a quick hash is enough.
"""

import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, or_, select

from mailchute import clock
from mailchute.access.model import Credential, Kind, Role
from mailchute.errors import BadInput
from mailchute.mailboxes.model import full_name
from mailchute.queries.listing import full_id
from mailchute.settings import Settings
from mailchute.stores.database import Database
from mailchute.tables.access import credentials
from mailchute.text import one_line

LINK_DAYS = 7
SESSION_LIFE = timedelta(days=30)
_LONGEST_NAME = 100
_SHOWN = [column for column in credentials.c if column.name != "secret_hash"]


@dataclass(frozen=True, slots=True)
class Issued:
    credential: Credential
    secret: str = field(repr=False)


def create_token(database: Database, name: str, org: str | None, *, read_only: bool, by: str) -> Issued:
    with database.write() as connection:
        return _issue(connection, Kind.TOKEN, name, org, Role.VIEWER if read_only else Role.ADMIN, by, None)


def create_link(
    database: Database, name: str, org: str | None, role: Role, *, by: str, days: float = LINK_DAYS
) -> Issued:
    with database.write() as connection:
        return _issue(connection, Kind.LINK, name, org, role, by, timedelta(days=days))


def link_url(settings: Settings, link: Issued) -> str:
    return f"{settings.web_url}/sign-in/{link.secret}"


def sign_in(database: Database, link_secret: str) -> Issued | None:
    """Uses the link up. None if it is unknown, used or expired."""
    with database.write() as connection:
        row = connection.execute(delete(credentials).where(_is(Kind.LINK, link_secret)).returning(*_SHOWN)).first()
        if row is None:
            return None
        return _issue(connection, Kind.SESSION, row.name, row.org, Role(row.role), row.created_by, SESSION_LIFE)


def recognise(database: Database, kind: Kind, secret: str) -> Credential | None:
    with database.read() as connection:
        row = connection.execute(select(*_SHOWN).where(_is(kind, secret))).first()
    return None if row is None else _credential(row)


def list_credentials(connection: Connection, org: str | None = None) -> list[Credential]:
    query = select(*_SHOWN).where(_is_live()).order_by(credentials.c.created_at.desc())
    return [_credential(row) for row in connection.execute(query.where(credentials.c.org == org) if org else query)]


def revoke(database: Database, short_id: str, org: str | None = None) -> Credential:
    with database.write() as connection:
        found = credentials.c.id == full_id(connection, credentials.c.id, short_id, org, "token or sign-in")
        return _credential(connection.execute(delete(credentials).where(found).returning(*_SHOWN)).one())


def _issue(
    connection: Connection, kind: Kind, name: str, org: str | None, role: Role, by: str, life: timedelta | None
) -> Issued:
    now, secret = clock.now(), f"mc{kind[0]}_{secrets.token_hex(32)}"
    made = Credential(secrets.token_hex(8), kind, _name(name), _org(org), role, by, now, now + life if life else None)
    connection.execute(delete(credentials).where(~_is_live()))
    connection.execute(credentials.insert(), asdict(made) | {"secret_hash": _hash(secret)})
    return Issued(made, secret)


def _name(name: str) -> str:
    if not 0 < len(name := one_line(name)) <= _LONGEST_NAME:
        raise BadInput(f"Give a name of up to {_LONGEST_NAME} characters. It is recorded with each action.")
    return name


def _org(org: str | None) -> str | None:
    """An empty name is refused: a script's unset variable must not open every organization."""
    try:
        return None if org is None else full_name(f"{org.strip()}/mailbox").partition("/")[0]
    except ValueError:
        raise BadInput(f"{org!r} is not an organization. Give the first half of a mailbox's name, as acme.") from None


def _is(kind: Kind, secret: str) -> ColumnElement[bool]:
    return (credentials.c.secret_hash == _hash(secret)) & (credentials.c.kind == str(kind)) & _is_live()


def _is_live() -> ColumnElement[bool]:
    return or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > clock.now())


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _credential(row: Row[*tuple[Any, ...]]) -> Credential:
    values = row._asdict()
    return Credential(kind=Kind(values.pop("kind")), role=Role(values.pop("role")), **values)

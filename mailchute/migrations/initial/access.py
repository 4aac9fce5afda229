"""Creates the tables of `mailchute.tables.access`."""

from alembic import op
from sqlalchemy import Column, Text

from mailchute.migrations.initial.mail import optional, required
from mailchute.tables.columns import Key, Moment


def create() -> None:
    op.create_table(
        "credentials",
        Column("id", Key, primary_key=True),
        Column("secret_hash", Key, nullable=False, unique=True),
        *required(Text, "kind", "name", "role", "created_by"),
        *required(Moment, "created_at"),
        *optional(Key, "org"),
        *optional(Moment, "expires_at"),
    )

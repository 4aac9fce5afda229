"""Who may come in over HTTP."""

from sqlalchemy import Column, Table, Text

from mailchute.tables.columns import Key, Moment, metadata

# API tokens, sign-in links and sessions. Revoking or using up one deletes its row.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Key, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("secret_hash", Key, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("org", Key),  # null for every organization
    Column("role", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment),
)

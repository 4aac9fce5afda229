"""Brings a database to the schema of this release, through Alembic."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

HEAD = "0001"  # kept here so that checking the schema needs no Alembic, which is slow to import


def schema_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def upgrade(connection: Connection) -> None:
    """Runs inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")

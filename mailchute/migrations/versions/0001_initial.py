"""The first schema."""

from mailchute.migrations.initial import access, handoff, mail, notices, operations

revision = "0001"
down_revision = None


def upgrade() -> None:
    for area in mail, operations, handoff, access, notices:
        area.create()

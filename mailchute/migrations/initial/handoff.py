"""Creates the tables of `mailchute.tables.handoff`."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text

from mailchute.migrations.initial.mail import optional, required, where
from mailchute.tables.columns import Json, Key, Moment


def create() -> None:
    _create_conversions()
    _create_runs()
    _create_work_items()


def _create_conversions() -> None:
    op.create_table(
        "conversions",
        Column("document_id", Key, ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
        Column("fingerprint", Key, nullable=False, index=True),
        *required(Text, "engine", "words"),
        *required(Moment, "converted_at"),
        *optional(Text, "error", "markdown"),
        *optional(Json, "rows"),
    )


def _create_runs() -> None:
    op.create_table(
        "runs",
        Column("id", Key, primary_key=True),
        Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False),
        *required(Key, "org"),
        *required(Text, "output", "trigger", "owner", "status"),
        *required(Integer, "attempts"),
        *required(Moment, "received_at"),
        *optional(Moment, "as_of", "started_at", "finished_at"),
        *optional(Text, "error"),
    )
    op.create_index("ix_runs_newest", "runs", ["received_at", "id"])
    op.create_index("ix_runs_of_mailbox", "runs", ["mailbox_id", "received_at", "id"])
    op.create_index("ix_runs_by_status", "runs", ["mailbox_id", "status"])
    op.create_table(
        "run_mails",
        Column("run_id", Key, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), primary_key=True, index=True),
    )


def _create_work_items() -> None:
    op.create_table(
        "work_items",
        Column("id", Key, primary_key=True),
        Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), nullable=False, unique=True),
        Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False),
        *required(Key, "org"),
        *required(Text, "kind", "status"),
        *required(Boolean, "mail_failed"),
        *required(Integer, "attempts"),
        *required(Moment, "received_at"),
        *optional(Moment, "leased_until", "finished_at"),
        *optional(Text, "lease", "error"),
        *required(Json, "payload"),
        *optional(Text, "html"),
    )
    op.create_index("ix_work_items_newest", "work_items", ["received_at", "id"])
    op.create_index("ix_work_items_of_mailbox", "work_items", ["mailbox_id", "received_at", "id"])
    op.create_index("ix_work_items_open", "work_items", ["mailbox_id", "received_at"], **where("finished_at IS NULL"))

"""Conversions, runs and work items. Whatever holds a mail's content is deleted with its mail or document."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text

from mailchute.tables.columns import Json, Key, Moment, metadata
from mailchute.tables.mail import documents, mailboxes, mails

conversions = Table(
    "conversions",
    metadata,
    Column("document_id", Key, ForeignKey(documents.c.id, ondelete="CASCADE"), primary_key=True),
    Column("fingerprint", Key, nullable=False, index=True),  # of the organization, the bytes and how they were read
    Column("engine", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("converted_at", Moment, nullable=False),
    Column("error", Text),
    Column("markdown", Text),
    Column("rows", Json),  # json, since jsonb would reorder the columns
)

runs = Table(
    "runs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("mailbox_id", Key, ForeignKey(mailboxes.c.id), nullable=False),
    Column("org", Key, nullable=False),
    Column("output", Text, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("received_at", Moment, nullable=False),  # when it was asked for
    Column("as_of", Moment),  # a run for a past mail holds no later mail
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("error", Text),
)
Index("ix_runs_newest", runs.c.received_at, runs.c.id)
Index("ix_runs_of_mailbox", runs.c.mailbox_id, runs.c.received_at, runs.c.id)
Index("ix_runs_by_status", runs.c.mailbox_id, runs.c.status)

# Until a run starts, the mail that it is owed to. From then on, its whole snapshot.
run_mails = Table(
    "run_mails",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("mail_id", Key, ForeignKey(mails.c.id, ondelete="CASCADE"), primary_key=True, index=True),
)

work_items = Table(
    "work_items",
    metadata,
    Column("id", Key, primary_key=True),
    Column("mail_id", Key, ForeignKey(mails.c.id, ondelete="CASCADE"), nullable=False, unique=True),
    Column("mailbox_id", Key, ForeignKey(mailboxes.c.id), nullable=False),
    Column("org", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("mail_failed", Boolean, nullable=False),  # so it is made anew if a replay processes the mail
    Column("attempts", Integer, nullable=False),
    Column("received_at", Moment, nullable=False),
    Column("leased_until", Moment),
    Column("finished_at", Moment),
    Column("lease", Text),
    Column("error", Text),
    Column("payload", Json, nullable=False),
    Column("html", Text),
)
Index("ix_work_items_newest", work_items.c.received_at, work_items.c.id)
Index("ix_work_items_of_mailbox", work_items.c.mailbox_id, work_items.c.received_at, work_items.c.id)
_is_open = work_items.c.finished_at.is_(None)
Index(
    "ix_work_items_open",
    work_items.c.mailbox_id,
    work_items.c.received_at,
    postgresql_where=_is_open,
    sqlite_where=_is_open,
)

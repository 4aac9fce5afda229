"""What the mail that mailchute sends has to remember for a while."""

from sqlalchemy import Column, ForeignKey, Table

from mailchute.tables.columns import Key, Moment, Serial, metadata

# The events that wait for their mailbox's next notice.
untold = Table(
    "untold",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("mailbox_id", Key, nullable=False, index=True),
    Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Moment, nullable=False),
)

# The receipts of the last hour, for the rate limit.
receipts = Table(
    "receipts",
    metadata,
    Column("mail_id", Key, primary_key=True),
    Column("correspondence", Key, nullable=False, index=True),  # a hash of mailbox and sender
    Column("at", Moment, nullable=False, index=True),
)

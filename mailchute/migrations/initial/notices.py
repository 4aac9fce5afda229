"""Creates the tables of `mailchute.tables.notices`."""

from alembic import op
from sqlalchemy import Column, ForeignKey

from mailchute.tables.columns import Key, Moment, Serial


def create() -> None:
    op.create_table(
        "untold",
        Column("number", Serial, primary_key=True),
        Column("mailbox_id", Key, nullable=False, index=True),
        Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("at", Moment, nullable=False),
    )
    op.create_table(
        "receipts",
        Column("mail_id", Key, primary_key=True),
        Column("correspondence", Key, nullable=False, index=True),
        Column("at", Moment, nullable=False, index=True),
    )

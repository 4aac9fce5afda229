"""Mailboxes, and all that is recorded about their mail."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, Text

from mailchute.tables.columns import Json, Key, Moment, Serial, Words, code_of, metadata
from mailchute.vocabulary import Reason, Status, Verdict


def _only_with(column: Column[Any]) -> dict[str, Any]:
    return {"postgresql_where": column.is_not(None), "sqlite_where": column.is_not(None)}


mailboxes = Table(
    "mailboxes",
    metadata,
    Column("id", Key, primary_key=True),
    Column("org", Key, nullable=False, index=True),
    Column("name", Key, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("definition", Text, nullable=False),  # the Mailbox, as JSON
    Column("updated_at", Moment, nullable=False, index=True),
)

# Every address ever issued. No row is deleted or given to another mailbox.
addresses = Table(
    "addresses",
    metadata,
    Column("address", Key, primary_key=True),
    Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False, index=True),
    Column("accepted_until", Moment),
)

mails = Table(
    "mails",
    metadata,
    Column("number", Serial, primary_key=True),  # SQLite's search index needs a lasting row number
    Column("id", Key, nullable=False, unique=True),
    Column("revision", Integer, nullable=False),  # lets two writers notice each other
    Column("mailbox_id", Key, ForeignKey("mailboxes.id")),
    Column("org", Key),
    Column("recipient", Text, nullable=False),
    Column("tag", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("from_address", Text, nullable=False),
    Column("contacts", Json, nullable=False),  # from, to and cc
    Column("subject", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("sent_at", Moment),
    Column("received_at", Moment, nullable=False),
    Column("judged_at", Moment, nullable=False),
    Column("status", code_of(Status), nullable=False),
    Column("reason", code_of(Reason)),
    Column("detail", Text),
    Column("verified_by", Text),
    Column("raw_key", Key, nullable=False),  # the copy that the verdict rests on
    Column("size", BigInteger, nullable=False),
    Column("part_count", Integer, nullable=False),
    Column("document_count", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("words", Words, nullable=False),
)
Index("ix_mails_newest", mails.c.received_at, mails.c.id)
Index("ix_mails_of_org", mails.c.org, mails.c.received_at, mails.c.id)
Index("ix_mails_of_mailbox", mails.c.mailbox_id, mails.c.received_at, mails.c.id)
Index("ix_mails_of_tag", mails.c.tag, mails.c.received_at, mails.c.id)
Index("ix_mails_judged", mails.c.judged_at)
_with_reason = _only_with(mails.c.reason)
Index("ix_mails_with_reason", mails.c.received_at, mails.c.id, **_with_reason)
Index("ix_mails_of_org_with_reason", mails.c.org, mails.c.received_at, mails.c.id, **_with_reason)
Index("ix_mails_of_reason", mails.c.reason, mails.c.received_at, mails.c.id, **_with_reason)
Index("ix_mails_of_status", mails.c.status, mails.c.received_at, mails.c.id, **_with_reason)

copies = Table(
    "copies",
    metadata,
    Column("key", Key, primary_key=True),
    Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("received_at", Moment, nullable=False),
    Column("client_address", Text, nullable=False),
    Column("queue_id", Text, nullable=False),
    Column("vouched", Boolean, nullable=False),
    Column("proof", Json),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Key, primary_key=True),
    Column("mail_id", Key, ForeignKey("mails.id"), nullable=False, index=True),
    Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False),
    Column("org", Key, nullable=False),
    Column("tag", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Key, nullable=False),
    Column("locked", Boolean, nullable=False),
    Column("received_at", Moment, nullable=False),
    Column("voided_at", Moment),
    Column("feed_number", BigInteger),  # given after the commit, so that the feed's order is final
)
Index("ix_documents_newest", documents.c.received_at, documents.c.id)
Index("ix_documents_of_mailbox", documents.c.mailbox_id, documents.c.received_at, documents.c.id)
Index("ix_documents_of_org", documents.c.org, documents.c.received_at, documents.c.id)
Index("ix_documents_of_tag", documents.c.tag, documents.c.received_at, documents.c.id)
Index("ix_documents_voided", documents.c.received_at, documents.c.id, **_only_with(documents.c.voided_at))
Index("ix_documents_feed_of_org", documents.c.org, documents.c.feed_number)
Index("ix_documents_feed", documents.c.feed_number, unique=True)

parts = Table(
    "parts",
    metadata,
    Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),  # from 1
    Column("name", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Key, nullable=False),
    Column("occurrence", Integer, nullable=False),  # how many equal files come before it in the mail
    Column("path", Json, nullable=False),
    Column("locked", Boolean, nullable=False),
    Column("verdict", code_of(Verdict), nullable=False),
    Column("reason", code_of(Reason)),
    Column("detail", Text),
    Column("document_id", Key, ForeignKey("documents.id"), index=True),
)

# The notes of the raw store, and changes of verdict. It has no foreign key: a note outlives an erased mail.
history = Table(
    "history",
    metadata,
    Column("key", Key, primary_key=True),
    Column("mail_id", Key, nullable=False, index=True),
    Column("at", Moment, nullable=False),
    Column("action", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("data", Json, nullable=False),
)

"""Creates the tables of `mailchute.tables.mail` and `mailchute.tables.tasks`, and the search index."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, String, Text, text

from mailchute.tables.columns import Json, Key, Moment, Serial, Words

POSTGRESQL_SEARCH = (
    "CREATE INDEX mail_search ON mails USING gin (words, (ARRAY[date(timezone('UTC', received_at))]))",
    "CREATE INDEX mail_search_sample ON mails USING gin (words) WHERE number % 97 = 0",
)
SQLITE_SEARCH = (
    """CREATE VIRTUAL TABLE mail_search USING fts5(
        words, content='mails', content_rowid='number', detail='none', columnsize=0, tokenize='ascii')""",
    """CREATE TRIGGER mail_search_insert AFTER INSERT ON mails BEGIN
        INSERT INTO mail_search (rowid, words) VALUES (new.number, new.words); END""",
    """CREATE TRIGGER mail_search_delete AFTER DELETE ON mails BEGIN
        INSERT INTO mail_search (mail_search, rowid, words) VALUES ('delete', old.number, old.words); END""",
    """CREATE TRIGGER mail_search_update AFTER UPDATE OF words ON mails BEGIN
        INSERT INTO mail_search (mail_search, rowid, words) VALUES ('delete', old.number, old.words);
        INSERT INTO mail_search (rowid, words) VALUES (new.number, new.words); END""",
)


def create() -> None:
    _create_mailboxes()
    _create_mails()
    _create_documents_and_parts()
    _create_copies_and_history()
    _create_tasks()
    for statement in POSTGRESQL_SEARCH if op.get_bind().dialect.name == "postgresql" else SQLITE_SEARCH:
        op.execute(statement)


def required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": text(condition), "sqlite_where": text(condition)}


def _create_mailboxes() -> None:
    op.create_table(
        "mailboxes",
        Column("id", Key, primary_key=True),
        Column("org", Key, nullable=False, index=True),
        Column("name", Key, nullable=False, unique=True),
        *required(Text, "state", "definition"),
        Column("updated_at", Moment, nullable=False, index=True),
    )
    op.create_table(
        "addresses",
        Column("address", Key, primary_key=True),
        Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False, index=True),
        *optional(Moment, "accepted_until"),
    )


def _create_mails() -> None:
    op.create_table(
        "mails",
        Column("number", Serial, primary_key=True),
        Column("id", Key, nullable=False, unique=True),
        Column("mailbox_id", Key, ForeignKey("mailboxes.id")),
        *optional(Key, "org"),
        *required(Key, "raw_key"),
        *required(Moment, "received_at", "judged_at"),
        *optional(Moment, "sent_at"),
        *required(BigInteger, "size"),
        *required(Integer, "revision", "part_count", "document_count"),
        *required(String, "status"),
        *optional(String, "reason"),
        *optional(Text, "detail", "verified_by"),
        *required(Text, "recipient", "tag", "sender", "from_address", "subject", "message_id"),
        *required(Json, "contacts"),
        *required(Words, "words"),
        *required(Text, "body"),
    )
    op.create_index("ix_mails_newest", "mails", ["received_at", "id"])
    op.create_index("ix_mails_of_org", "mails", ["org", "received_at", "id"])
    op.create_index("ix_mails_of_mailbox", "mails", ["mailbox_id", "received_at", "id"])
    op.create_index("ix_mails_of_tag", "mails", ["tag", "received_at", "id"])
    op.create_index("ix_mails_judged", "mails", ["judged_at"])
    with_reason = where("reason IS NOT NULL")
    op.create_index("ix_mails_with_reason", "mails", ["received_at", "id"], **with_reason)
    op.create_index("ix_mails_of_org_with_reason", "mails", ["org", "received_at", "id"], **with_reason)
    op.create_index("ix_mails_of_reason", "mails", ["reason", "received_at", "id"], **with_reason)
    op.create_index("ix_mails_of_status", "mails", ["status", "received_at", "id"], **with_reason)


def _create_documents_and_parts() -> None:
    op.create_table(
        "documents",
        Column("id", Key, primary_key=True),
        Column("mail_id", Key, ForeignKey("mails.id"), nullable=False, index=True),
        Column("mailbox_id", Key, ForeignKey("mailboxes.id"), nullable=False),
        *required(Key, "org", "sha256"),
        *required(Text, "tag", "name", "content_type"),
        *required(BigInteger, "size"),
        *required(Boolean, "locked"),
        *required(Moment, "received_at"),
        *optional(Moment, "voided_at"),
        *optional(BigInteger, "feed_number"),
    )
    op.create_index("ix_documents_newest", "documents", ["received_at", "id"])
    op.create_index("ix_documents_of_mailbox", "documents", ["mailbox_id", "received_at", "id"])
    op.create_index("ix_documents_of_org", "documents", ["org", "received_at", "id"])
    op.create_index("ix_documents_of_tag", "documents", ["tag", "received_at", "id"])
    op.create_index("ix_documents_voided", "documents", ["received_at", "id"], **where("voided_at IS NOT NULL"))
    op.create_index("ix_documents_feed_of_org", "documents", ["org", "feed_number"])
    op.create_index("ix_documents_feed", "documents", ["feed_number"], unique=True)
    op.create_table(
        "parts",
        Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("document_id", Key, ForeignKey("documents.id"), index=True),
        *required(Key, "sha256"),
        *required(Integer, "occurrence"),
        *required(BigInteger, "size"),
        *required(Text, "name", "content_type"),
        *required(String, "verdict"),
        *optional(String, "reason"),
        *optional(Text, "detail"),
        *required(Json, "path"),
        *required(Boolean, "locked"),
    )


def _create_copies_and_history() -> None:
    op.create_table(
        "copies",
        Column("key", Key, primary_key=True),
        Column("mail_id", Key, ForeignKey("mails.id", ondelete="CASCADE"), nullable=False, index=True),
        *required(Moment, "received_at"),
        *required(Text, "client_address", "queue_id"),
        *required(Boolean, "vouched"),
        *optional(Json, "proof"),
    )
    op.create_table(
        "history",
        Column("key", Key, primary_key=True),
        Column("mail_id", Key, nullable=False, index=True),
        *required(Moment, "at"),
        *required(Text, "action", "actor"),
        *required(Json, "data"),
    )


def _create_tasks() -> None:
    op.create_table(
        "tasks",
        Column("id", Key, primary_key=True),
        *required(Key, "kind"),
        *optional(Key, "lane", "holder"),
        *required(Moment, "created_at", "due_at"),
        *required(Integer, "attempts"),
        *required(Json, "payload"),
        *optional(Text, "last_error"),
    )
    op.create_index("ix_tasks_due", "tasks", ["kind", "due_at"])
    held = where("lane IS NOT NULL AND holder IS NOT NULL")
    op.create_index("ix_tasks_one_per_lane", "tasks", ["lane"], unique=True, **held)

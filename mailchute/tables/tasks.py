"""All work that is put off until later."""

from sqlalchemy import Column, Index, Integer, Table, Text

from mailchute.tables.columns import Json, Key, Moment, metadata

tasks = Table(
    "tasks",
    metadata,
    Column("id", Key, primary_key=True),
    Column("kind", Key, nullable=False),
    Column("payload", Json, nullable=False),
    Column("lane", Key),
    Column("created_at", Moment, nullable=False),
    Column("due_at", Moment, nullable=False),  # while it is held, the end of the lease
    Column("attempts", Integer, nullable=False),
    Column("holder", Key),
    Column("last_error", Text),
)
Index("ix_tasks_due", tasks.c.kind, tasks.c.due_at)
_holds_its_lane = tasks.c.lane.is_not(None) & tasks.c.holder.is_not(None)
Index(
    "ix_tasks_one_per_lane", tasks.c.lane, unique=True, postgresql_where=_holds_its_lane, sqlite_where=_holds_its_lane
)

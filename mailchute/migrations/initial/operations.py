"""Creates the tables of `mailchute.tables.operations`, and the task that sweeps."""

from typing import Any

from alembic import op
from sqlalchemy import Column, Integer, column, table

from mailchute import clock
from mailchute.migrations.initial.mail import required
from mailchute.tables.columns import Json, Key, Moment


def create() -> None:
    now = clock.now()
    watermarks = op.create_table(
        "watermarks", Column("name", Key, primary_key=True), *required(Moment, "began", "reached")
    )
    op.bulk_insert(watermarks, [{"name": name, "began": now, "reached": now} for name in ("copies", "conversions")])
    types: dict[str, Any] = {
        "id": Key,
        "kind": Key,
        "payload": Json,
        "created_at": Moment,
        "due_at": Moment,
        "attempts": Integer,
    }
    tasks = table("tasks", *(column(name, kind) for name, kind in types.items()))
    sweep = {"id": "sweep:sweep", "kind": "sweep", "payload": {}, "created_at": now, "due_at": now, "attempts": 0}
    op.bulk_insert(tasks, [sweep])

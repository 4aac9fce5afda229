"""The runs that `prune` takes along with old mail: those that finished before its cut-off."""

from sqlalchemy import ColumnElement, Connection, and_, delete, false, func, select

from mailchute.queries.listing import Filter, conditions
from mailchute.stores.database import Database
from mailchute.tables.handoff import runs


def count_old_runs(database: Database, wanted: Filter) -> int:
    with database.read() as connection:
        return connection.execute(
            select(func.count()).where(_is_old(connection, wanted)).select_from(runs)
        ).scalar_one()


def remove_old_runs(database: Database, wanted: Filter) -> int:
    with database.write() as connection:
        return connection.execute(delete(runs).where(_is_old(connection, wanted))).rowcount


def _is_old(connection: Connection, wanted: Filter) -> ColumnElement[bool]:
    place = Filter(org=wanted.org, mailbox=wanted.mailbox, until=wanted.until)
    if wanted != place:  # some mail of that time stays, and so does the record of handing it on
        return false()
    return and_(runs.c.finished_at < wanted.until, *conditions(connection, runs, place))

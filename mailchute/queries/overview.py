"""Counts of mail. They read only indexes and the few mails that have a reason, so they stay quick."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Connection, Date, func, select

from mailchute import clock
from mailchute.queries.listing import Filter, conditions
from mailchute.tables.mail import mails
from mailchute.vocabulary import Status


def count_mail(connection: Connection, wanted: Filter, at_most: int) -> int:
    some = select(mails.c.received_at).where(*conditions(connection, mails, wanted)).limit(at_most).subquery()
    return connection.scalar(select(func.count()).select_from(some)) or 0


def mail_by_day(connection: Connection, org: str | None, days: int) -> dict[date, Counter[Status]]:
    """Every one of the last `days` days (UTC), oldest first."""
    first = clock.now().date() - timedelta(days=days - 1)
    recent = list(conditions(connection, mails, Filter(org=org, since=datetime.combine(first, time(), UTC))))
    in_utc = func.timezone("UTC", mails.c.received_at) if connection.dialect.name == "postgresql" else None
    day = func.date(mails.c.received_at if in_utc is None else in_utc, type_=Date).label("day")
    counts: dict[date, Counter[Status]] = defaultdict(Counter)
    for when, total in connection.execute(select(day, func.count()).where(*recent).group_by(day)):
        counts[when][Status.PROCESSED] = total
    with_reason = select(day, mails.c.status, func.count()).where(*recent, mails.c.reason.is_not(None))
    for when, status, total in connection.execute(with_reason.group_by(day, mails.c.status)):
        counts[when][Status.PROCESSED] -= total
        counts[when][status] += total
    return {when: +counts[when] for when in (first + timedelta(days=n) for n in range(days))}

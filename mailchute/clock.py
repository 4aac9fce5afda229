"""Times are UTC everywhere, and written as 2024-01-15T10:30:00Z."""

import re
from datetime import UTC, datetime, timedelta

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365.25 * 86400}


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def parse_moment(text: str, *, end_of_day: bool = False) -> datetime:
    """A date or time in ISO form, UTC unless it names a zone, or an age such as 90d. Raises ValueError."""
    if unclear := re.fullmatch(r"(\d{1,9}) ?m", text.strip().lower()):
        raise ValueError(f"{text!r} could be months or minutes. Write {int(unclear[1]) * 30}d, or {unclear[1]}min")
    try:
        if age := re.fullmatch(r"(\d+) ?(min|[shdwy])", text.strip().lower()):
            return now() - timedelta(seconds=int(age[1]) * _SECONDS[age[2]])
        moment = datetime.fromisoformat(text.strip())
        if end_of_day and len(text.strip()) <= len("2024-01-15"):
            moment += timedelta(days=1)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not like 2024-01-15, 2024-01-15T10:30 or an age such as 12h or 90d") from None

"""Finds and reads stored copies without the database's help. Reads overlap, and results keep their order."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date, timedelta
from typing import TypeVar

from mailchute import clock
from mailchute.errors import BadInput, NotFound
from mailchute.queries.mail import id_in
from mailchute.stores.objects import Listed
from mailchute.stores.raw import RawStore, mail_id_of

Item = TypeVar("Item")
Result = TypeVar("Result")
_AT_ONCE = 6  # also the most mails that wait in memory
_LOOKED_UP_SINGLY = 20  # for more ids than this, one walk through the whole store takes fewer requests


def overlapped(read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) >= _AT_ONCE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def day_of(key: str) -> str:
    return key.split("/")[1]


def mail_of(key: str) -> str:
    return mail_id_of(key) or ""


def start_of_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{4,32}", start := id_in(text)):
        raise NotFound(f"There is no mail {text!r}. An id has 4 to 32 of the characters 0-9 and a-f.")
    return start


def copies_starting(raw: RawStore, starts: Collection[str]) -> list[Listed]:
    """Every copy, of whichever day, whose mail's id has one of these starts."""
    if len(starts) > _LOOKED_UP_SINGLY:
        return [item for item in raw.copies() if mail_of(item.key).startswith(tuple(starts))]
    places = ((day, start) for day in (_days(raw) if starts else ()) for start in starts)
    return [item for found in overlapped(lambda place: list(raw.copies(*place)), places) for item in found]


def only_id(start: str, candidates: Iterable[str]) -> str:
    found = {each for each in candidates if each.startswith(start)}
    if not found:
        raise NotFound(f"There is no mail {start!r} in the raw store.")
    if len(found) > 1:
        raise BadInput(f"More than one mail starts with {start}. Give more of the id.")
    return found.pop()


def _days(raw: RawStore) -> Iterator[date]:
    if first := next(raw.copies(), None):
        day, tomorrow = date.fromisoformat(day_of(first.key)), clock.now().date() + timedelta(days=1)
        yield from (day + timedelta(days=count) for count in range((tomorrow - day).days + 1))

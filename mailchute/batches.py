"""Groups mail into batches that are worth sharing a commit, and cheap to hold in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_MOST_MAILS, _MOST_BYTES = 32, 4 << 20


def in_batches(mails: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for mail in mails:
        batch.append(mail)
        if len(batch) == _MOST_MAILS or sum(map(size_of, batch)) > _MOST_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch

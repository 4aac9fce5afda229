"""What S3 and a folder both promise. Either raises `Unavailable` for any failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Listed:
    key: str
    size: int
    stored_at: datetime


class Objects(Protocol):
    def put(self, key: str, *chunks: bytes, sha256: str = "") -> bool:
        """Stores the chunks durably as one object, whole or not at all. False if the key was taken; that one stays.

        A caller that knows their `sha256` spares S3 a pass over them.
        """

    def get(self, key: str) -> bytes | None: ...

    def delete(self, key: str) -> None:
        """A missing object is no error."""

    def list(self, prefix: str, after: str = "") -> Iterator[Listed]:
        """Objects whose key starts with `prefix` and sorts after `after`, in the order of their keys."""

    def check(self) -> None:
        """Raises `Unavailable` unless the store answers."""

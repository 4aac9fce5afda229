"""The raw store, which is the source of truth. Nothing in it is ever changed.

    raw/DAY/MAIL_ID-COPY_HASH.eml    one header line that holds the envelope and the size, then the mail byte for byte
    notes/MAIL_ID/TIME-ACTION.json   what a person decided about that mail, or DNS proved about a copy

The envelope is inside the object, not in its metadata, so that any tool that copies files makes a whole backup.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date, datetime

from mailchute.envelope import Envelope
from mailchute.errors import BadInput
from mailchute.notes import Note
from mailchute.stores.objects import Listed, Objects

_ENVELOPE = b"X-Mailchute-Envelope: "
_KEY = re.compile(r"raw/\d{4}-\d\d-\d\d/([0-9a-f]{32})-[0-9a-f]{16}\.eml")


class Damaged(BadInput):
    def __init__(self, key: str) -> None:
        super().__init__(f"The object {key} is damaged. Restore it from a backup.")
        self.key = key


@dataclass(frozen=True, slots=True)
class Copy:
    key: str
    mail_id: str
    envelope: Envelope
    content: bytes


def copy_key(day: date, mail_id: str, copy_hash: str) -> str:
    return f"raw/{day}/{mail_id}-{copy_hash}.eml"


def mail_id_of(key: str) -> str | None:
    """None for a key that is not a copy's."""
    found = _KEY.fullmatch(key)
    return found[1] if found else None


def first_line(copy: Copy) -> bytes:
    envelope = {field.name: getattr(copy.envelope, field.name) for field in fields(Envelope)}
    return _ENVELOPE + json.dumps(envelope | {"size": len(copy.content)}, default=datetime.isoformat).encode() + b"\r\n"


def _decode_copy(key: str, stored: bytes) -> Copy:
    try:
        end = stored.index(b"\r\n")
        envelope = json.loads(stored[len(_ENVELOPE) : end])
        envelope["received_at"] = datetime.fromisoformat(envelope["received_at"])
        if envelope.pop("size") == len(stored) - end - 2:
            return Copy(key, mail_id_of(key) or "", Envelope(**envelope), stored[end + 2 :])
    except (ValueError, KeyError, TypeError):
        pass
    raise Damaged(key)


class RawStore:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects

    def put(self, copy: Copy) -> bool:
        """False if this very copy was there already."""
        return self.objects.put(copy.key, first_line(copy), copy.content)

    def get(self, key: str) -> Copy | None:
        """Raises `Damaged` for an object that was cut short or is no copy."""
        stored = self.objects.get(key) if mail_id_of(key) else None
        return None if stored is None else _decode_copy(key, stored)

    def copies(self, day: date | None = None, mail_id: str = "", after: str = "") -> Iterator[Listed]:
        """Every copy, or those of a day, or of that day and the start of a mail id; by day, then by id."""
        listed = self.objects.list(f"raw/{day}/{mail_id}" if day else "raw/", after)
        return (item for item in listed if mail_id_of(item.key))

    def add_note(self, note: Note) -> None:
        self.objects.put(note.key, note.encode())

    def notes(self, mail_id: str) -> list[Note]:
        """Oldest first."""
        return [note for item in self.objects.list(f"notes/{mail_id}/") if (note := self._note(item.key))]

    def _note(self, key: str) -> Note | None:
        try:
            return None if (stored := self.objects.get(key)) is None else Note.decode(stored)
        except (ValueError, KeyError, TypeError):
            raise Damaged(key) from None

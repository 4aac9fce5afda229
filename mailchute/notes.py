"""Notes: what is known about a mail besides its bytes. They are kept in the raw store, so a rebuild keeps them."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from mailchute import clock


class Action(StrEnum):
    """What a note records, and what its `data` holds."""

    RELEASED = "released"  # key, tag
    DISCARDED = "discarded"
    PROMOTED = "promoted"  # sha256, occurrence, document_id
    VOIDED = "voided"  # document_id, reason
    ERASED = "erased"  # covers the copies received until then
    PROVED = "proved"  # key, proof
    JUDGED_AGAIN = "judged_again"  # from, to, documents. A result, not a fact, so it is only in the database
    REBUILT = "rebuilt"  # document_ids. An earlier database announced all this. Also only in the database


_SENTENCES = {
    Action.RELEASED: "{actor} released it.",
    Action.DISCARDED: "{actor} discarded it.",
    Action.PROMOTED: "{actor} made a part the document {document_id:.10}.",
    Action.VOIDED: "{actor} voided the document {document_id:.10}. {reason}",
    Action.ERASED: "{actor} erased it.",
    Action.PROVED: "DNS proved its sender.",
    Action.JUDGED_AGAIN: "{actor} had it judged again: {from} became {to}, with {documents} new document(s).",
    Action.REBUILT: "{actor} rebuilt its record from the raw store.",
}


@dataclass(frozen=True, slots=True)
class Note:
    mail_id: str
    action: Action
    actor: str
    data: dict[str, Any] = field(default_factory=dict)
    at: datetime = field(default_factory=clock.now)

    @property
    def key(self) -> str:
        return f"notes/{self.mail_id}/{self.at:%Y%m%dT%H%M%S%f}-{self.action}.json"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self.action].format(**self.data, actor=self.actor).strip()

    def encode(self) -> bytes:
        return json.dumps(asdict(self), default=datetime.isoformat).encode()

    @classmethod
    def decode(cls, stored: bytes) -> Self:
        note = json.loads(stored)
        return cls(**note | {"action": Action(note["action"]), "at": datetime.fromisoformat(note["at"])})

    def as_json(self) -> dict[str, Any]:
        return {"time": clock.stamp(self.at), "action": self.action, "actor": self.actor, "data": self.data}

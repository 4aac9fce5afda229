"""How one copy of a mail arrived, kept apart from whatever its headers claim."""

from dataclasses import dataclass, field
from datetime import datetime

from mailchute import clock


@dataclass(frozen=True, slots=True)
class Envelope:
    sender: str  # empty for the null sender
    recipient: str
    client_address: str = ""  # empty proves nothing
    client_helo: str = ""
    queue_id: str = ""
    vouched: bool = False  # an operator handed it in; only `import` and `deliver` set this
    from_this_machine: bool = False  # `serve` took it on loopback, and so it counts as from a trusted relay
    received_at: datetime = field(default_factory=clock.now)

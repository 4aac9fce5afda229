"""Says whether an address takes mail. It asks the database, and during an outage answers from what it last knew."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, select

from mailchute import clock
from mailchute.addresses import parse_recipient
from mailchute.errors import Unavailable
from mailchute.logs import log
from mailchute.mailboxes.model import State
from mailchute.stores import Stores
from mailchute.tables.mail import addresses, mailboxes

_ENTRIES = select(addresses.c.address, mailboxes.c.state, addresses.c.accepted_until).join(mailboxes)
_ONE = _ENTRIES.where(addresses.c.address == bindparam("address"))
_CHANGED = _ENTRIES.where(mailboxes.c.updated_at > bindparam("since"))
BURST_SECONDS = 0.1  # a supplier's batch to one address shares a query
_PATIENCE_SECONDS = 2  # a frozen database raises nothing
_REFRESH_SECONDS = 1
_LATE_COMMITS = timedelta(seconds=15)


class Answer(StrEnum):
    """The reply to RCPT."""

    ACCEPT = "250 2.1.5 Ok"
    PAUSED = "450 4.2.1 This mailbox is paused; try again later"
    NOT_KNOWN_NOW = "451 4.3.0 The address cannot be looked up now; try again later"
    NO_SUCH_ADDRESS = "550 5.1.1 No such address"


class _Entry(NamedTuple):
    state: str
    accepted_until: datetime | None
    spares_queries_until: float

    @property
    def answer(self) -> Answer:
        if self.state == State.DISABLED or (self.accepted_until and self.accepted_until <= clock.now()):
            return Answer.NO_SUCH_ADDRESS
        return Answer.PAUSED if self.state == State.PAUSED else Answer.ACCEPT


class AddressBook:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._known: dict[str, _Entry] = {}
        self._askers = ThreadPoolExecutor(8, "lookup")
        self._rest_until = 0.0

    def answer(self, recipient: str) -> Answer:
        parsed = parse_recipient(recipient)
        if parsed.is_postmaster:  # RFC 5321, section 4.5.1
            is_ours = parsed.address.partition("@")[2] in ("", *self._stores.settings.domains)
            return Answer.ACCEPT if is_ours else Answer.NO_SUCH_ADDRESS
        if not parsed.address.isprintable():
            return Answer.NO_SUCH_ADDRESS
        entry = self._known.get(parsed.address)
        if entry and entry.answer is Answer.ACCEPT and time.monotonic() < entry.spares_queries_until:
            return Answer.ACCEPT
        is_current = self._ask_database(parsed.address)
        if entry := self._known.get(parsed.address):
            return entry.answer
        return Answer.NO_SUCH_ADDRESS if is_current else Answer.NOT_KNOWN_NOW

    def follow_changes(self, stopping: threading.Event) -> None:
        """Learns every address, so that an outage does not stop mail to those that had none lately."""
        since = datetime.fromtimestamp(0, UTC)
        while not stopping.is_set():
            with suppress(Unavailable):
                started = clock.now()
                self._learn(_CHANGED, {"since": since})
                since = started - _LATE_COMMITS
            stopping.wait(_REFRESH_SECONDS)

    def _ask_database(self, address: str) -> bool:
        if time.monotonic() < self._rest_until:
            return False
        try:
            self._askers.submit(self._learn, _ONE, {"address": address}, BURST_SECONDS).result(_PATIENCE_SECONDS)
        except (Unavailable, TimeoutError) as error:
            if isinstance(error, TimeoutError):
                self._rest_until = time.monotonic() + _PATIENCE_SECONDS
            log.warning("looking up from memory", error=str(error) or "the database does not answer")
            return False
        return True

    def _learn(self, query: Executable, values: dict[str, Any], good_for: float = 0) -> None:
        until = time.monotonic() + good_for
        with self._stores.database.read() as connection:
            for address, state, accepted_until in connection.execute(query, values):
                self._known[address] = _Entry(state, accepted_until, until)

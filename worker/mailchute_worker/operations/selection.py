"""Which stored copies a replay takes, and in which order.

The raw store says what exists. A record answers for its copy where that spares a read, and is the only source of
status, reason and search words.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile

from sqlalchemy import select

from mailchute.addresses import parse_recipient, sender_matches
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox, mailbox_for
from mailchute.queries.listing import Filter, every
from mailchute.queries.mail import list_mail
from mailchute.stores import Stores
from mailchute.stores.objects import Listed
from mailchute.stores.raw import Copy, mail_id_of
from mailchute.tables.mail import copies, mails
from mailchute_worker.operations.inventory import batches
from mailchute_worker.operations.stored import copies_starting, day_of, mail_of, only_id, overlapped, start_of_id
from mailchute_worker.processing.mail_verdict import from_address
from mailchute_worker.reading import read_headers


@dataclass(frozen=True, slots=True)
class _Facts:
    received_at: datetime
    mailbox_id: str | None
    org: str | None
    tag: str
    sender: str
    from_address: str


_RECORDED = (
    select(copies.c.key, copies.c.received_at)
    .add_columns(mails.c.mailbox_id, mails.c.org, mails.c.tag, mails.c.sender, mails.c.from_address)
    .join_from(copies, mails)
    .where(mails.c.mailbox_id.is_not(None))  # mail of an unknown mailbox may have one by now
)


class Selection:
    """`names` are mail ids, which may be short, and raw keys. Without any, the filter alone chooses."""

    def __init__(self, stores: Stores, wanted: Filter, names: Sequence[str] = ()) -> None:
        self._stores, self._wanted, self._names = stores, wanted, names
        with stores.database.read() as connection:
            self._mailbox_id = get_mailbox(connection, wanted.mailbox, wanted.org).id if wanted.mailbox else None

    def candidates(self) -> Iterable[Listed]:
        """All that can be told without reading a copy. `chosen` does the rest."""
        wanted = self._wanted
        named = self._named() if self._names else None
        if wanted.status or wanted.reason or wanted.text:
            keys = {item.key for item in named or ()}
            return (item for item in self._by_records() if named is None or item.key in keys)
        return self._by_days() if named is None else named

    def chosen(self, candidates: Iterable[Listed]) -> Iterator[Listed]:
        """Each has its envelope's time as `stored_at`, since a restored backup has lost its files' times."""
        for batch in batches(candidates):
            with self._stores.database.read() as connection:
                rows = connection.execute(_RECORDED.where(copies.c.key.in_([item.key for item in batch]))).all()
            recorded = {key: _Facts(*facts) for key, *facts in rows}
            unknown = [item.key for item in batch if item.key not in recorded]
            facts = recorded | dict(zip(unknown, overlapped(self._read_facts, unknown), strict=True))
            for item in batch:
                if (known := facts[item.key]) is None:
                    yield item  # it might be one of those wanted, so the replay must report it
                elif self._matches(known):
                    yield replace(item, stored_at=known.received_at)

    def _named(self) -> list[Listed]:
        raw = self._stores.raw
        keys = [name[name.rindex("raw/") :].strip() for name in self._names if "raw/" in name]
        starts = {start_of_id(name) for name in self._names if "raw/" not in name}
        found = copies_starting(raw, starts)
        for start in starts:
            only_id(start, (mail_of(item.key) for item in found))
        for key in keys:
            if not (listed := list(raw.objects.list(key)) if mail_id_of(key) else []):
                raise NotFound(f"The raw store has no copy {key!r}.")
            found += listed
        return found

    def _by_records(self) -> Iterator[Listed]:
        database, wanted = self._stores.database, self._wanted
        only_recorded = Filter(status=wanted.status, reason=wanted.reason, text=wanted.text, until=wanted.until)
        for batch in batches(every(database, list_mail, only_recorded)):
            theirs = select(copies.c.key, copies.c.received_at).where(copies.c.mail_id.in_([m.id for m in batch]))
            with database.read() as connection:
                rows = connection.execute(theirs).all()
            yield from (Listed(row.key, 0, row.received_at) for row in rows)

    def _by_days(self) -> Iterator[Listed]:
        times = self._wanted.since, self._wanted.until
        since, until = (str(at.astimezone(UTC).date()) if at else None for at in times)
        listed = self._stores.raw.copies(after=f"raw/{since}" if since else "")
        return takewhile(lambda item: until is None or day_of(item.key) <= until, listed)

    def _read_facts(self, key: str) -> _Facts | None:
        try:
            copy = self._stores.raw.get(key)
        except BadInput:
            return None
        return self._facts_of(copy) if copy else None

    def _facts_of(self, copy: Copy) -> _Facts:
        recipient = parse_recipient(copy.envelope.recipient)
        with self._stores.database.read() as connection:
            mailbox = mailbox_for(connection, recipient, self._stores.settings)
        mailbox_id, org = (mailbox.id, mailbox.org) if mailbox else (None, None)
        usual_tag = mailbox.first_tag_at(copy.envelope.received_at) if mailbox else ""
        author = from_address(read_headers(copy.content)) if self._wanted.sender else ""
        return _Facts(
            copy.envelope.received_at, mailbox_id, org, recipient.tag or usual_tag, copy.envelope.sender, author
        )

    def _matches(self, facts: _Facts) -> bool:
        wanted, addresses = self._wanted, (facts.sender, facts.from_address)
        return (
            self._mailbox_id in (None, facts.mailbox_id)
            and wanted.org in (None, facts.org)
            and (not wanted.tag or wanted.tag.lower() == facts.tag)
            and (wanted.since is None or facts.received_at >= wanted.since)
            and (wanted.until is None or facts.received_at < wanted.until)
            and (not wanted.sender or any(sender_matches(wanted.sender, each) for each in addresses))
        )

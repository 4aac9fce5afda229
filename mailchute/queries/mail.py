"""Finds mail, and tells the story of one."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, select

from mailchute import clock
from mailchute.errors import NotFound
from mailchute.notes import Action, Note
from mailchute.queries.listing import Filter, Position, full_id, page_of
from mailchute.records import Mail, Part
from mailchute.stores.raw import Copy, RawStore
from mailchute.tables.mail import copies, history, mailboxes, mails, parts
from mailchute.tables.tasks import tasks
from mailchute.vocabulary import Verdict

_MAILS = select(
    *(mails.c[field.name] for field in fields(Mail) if field.name != "mailbox"), mailboxes.c.name.label("mailbox")
).outerjoin_from(mails, mailboxes)
_ONE_MAIL = _MAILS.where(mails.c.id == bindparam("id"))


@dataclass(frozen=True, slots=True)
class Arrival:
    """The record of one copy."""

    key: str
    mail_id: str
    received_at: datetime
    client_address: str
    queue_id: str
    vouched: bool
    proof: dict[str, Any] | None

    @property
    def sentence(self) -> str:
        source = "Handed in by an operator" if self.vouched else f"Arrived from {self.client_address or 'no address'}"
        checks = self.proof and [
            f"SPF: {self.proof['spf']}.",
            *(f"DKIM: signed by {domain}." for domain in self.proof["dkim_domains"]),
        ]
        return " ".join([source + (f", queue id {self.queue_id}." if self.queue_id else "."), *(checks or ())])

    def as_json(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in self.__slots__ if name != "mail_id"}
        return shown | {"received_at": clock.stamp(self.received_at)}


@dataclass(frozen=True, slots=True)
class Story:
    mail: Mail
    body: str
    parts: list[Part]
    copies: list[Arrival]
    history: list[Note]

    def timeline(self) -> list[tuple[datetime, str]]:
        """Sentences for people, oldest first."""
        made = f", with {self.mail.document_count} document(s)" if self.mail.document_count else ""
        steps = [(copy.received_at, copy.sentence) for copy in self.copies]
        steps += [(note.at, note.sentence) for note in self.history]
        return sorted([*steps, (self.mail.judged_at, f"Recorded as {self.mail.status}{made}.")])

    def as_json(self) -> dict[str, Any]:
        return self.mail.as_json() | {
            "to": self.mail.contacts["to"],
            "cc": self.mail.contacts["cc"],
            "body": self.body,
            "parts": [part.as_json() for part in self.parts],
            "copies": [copy.as_json() for copy in self.copies],
            "history": [note.as_json() for note in self.history],
        }


def list_mail(connection: Connection, wanted: Filter, limit: int, before: Position | None = None) -> list[Mail]:
    return [Mail(**row._asdict()) for row in page_of(connection, _MAILS, mails, wanted, limit, before)]


def find_mail(connection: Connection, mail_id: str) -> Mail | None:
    row = connection.execute(_ONE_MAIL, {"id": mail_id}).first()
    return None if row is None else Mail(**row._asdict())


def id_in(name: str) -> str:
    """People may give the key of a copy or a note in place of its mail's id."""
    key = re.search(r"(?:raw/[\d-]{10}|notes)/([0-9a-f]{32})", name)
    return key[1] if key else name.strip().lower()


def get_mail(connection: Connection, short_id: str, org: str | None = None) -> Mail:
    short_id = id_in(short_id)
    try:
        mail = find_mail(connection, full_id(connection, mails.c.id, short_id, org, "mail"))
    except NotFound:
        if org is None and re.fullmatch("[0-9a-f]{4,}", short_id):  # only a record says whose a mail is
            raise NotFound(_why_unrecorded(connection, short_id)) from None
        raise
    if mail is None:
        raise NotFound(f"There is no mail {short_id!r}.")
    return mail


def get_story(connection: Connection, short_id: str, org: str | None = None) -> Story:
    mail = get_mail(connection, short_id, org)
    body = connection.scalar(select(mails.c.body).where(mails.c.id == mail.id)) or ""
    own_parts = parts_of(connection, [mail.id])[mail.id]
    return Story(mail, body, own_parts, copies_of(connection, mail.id), history_of(connection, mail.id))


def parts_of(connection: Connection, mail_ids: Collection[str]) -> dict[str, list[Part]]:
    found: dict[str, list[Part]] = {mail_id: [] for mail_id in mail_ids}
    for row in connection.execute(select(parts).where(parts.c.mail_id.in_(mail_ids)).order_by(parts.c.position)):
        found[row.mail_id].append(Part(**row._asdict()))
    return found


def only_duplicates(own_parts: Iterable[Part]) -> bool:
    """Such mail gives no document, yet nothing is lost. Beside a rejected file, something may be."""
    verdicts = {part.verdict for part in own_parts}
    return verdicts - {Verdict.SKIPPED, Verdict.OPENED} == {Verdict.DUPLICATE}


def copies_of(connection: Connection, mail_id: str) -> list[Arrival]:
    rows = connection.execute(select(copies).where(copies.c.mail_id == mail_id).order_by(copies.c.received_at))
    return [Arrival(**row._asdict()) for row in rows]


def history_of(connection: Connection, mail_id: str) -> list[Note]:
    rows = connection.execute(select(history).where(history.c.mail_id == mail_id).order_by(history.c.at))
    return [Note(mail_id, Action(row.action), row.actor, row.data, row.at) for row in rows]


def raw_copy(raw: RawStore, mail: Mail) -> Copy:
    if (copy := raw.get(mail.raw_key)) is None:
        raise NotFound(f"The raw store no longer has {mail.raw_key}. Restore it from a backup.")
    return copy


def _why_unrecorded(connection: Connection, short_id: str) -> str:
    if job := connection.execute(select(tasks.c.last_error).where(tasks.c.id.like(f"%:raw/%/{short_id}%"))).first():
        cause = f"The last attempt ended so: {job.last_error}" if job.last_error else "It waits for a worker"
        return f"Mail {short_id} is stored, but not judged yet. {cause}. See `mailchute status`."
    its_own = select(history).where(history.c.mail_id >= short_id, history.c.mail_id < short_id + "g")
    erasures = its_own.where(history.c.action == Action.ERASED).order_by(history.c.at.desc())
    if erasure := connection.execute(erasures).first():
        return f"Mail {short_id} was erased by {erasure.actor} at {clock.stamp(erasure.at)}."
    advice = f"If it is stored, `mailchute replay {short_id}` records it; `mailchute reconcile` finds all such mail."
    return f"There is no mail {short_id!r} on record. {advice}"

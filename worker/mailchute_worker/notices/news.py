"""What a notice has to tell, read when it is sent. Mail that someone has dealt with meanwhile is left out."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, case, exists, func, select

from mailchute.queries.mail import get_mail, parts_of
from mailchute.records import Mail, Part
from mailchute.tables.mail import mails, parts
from mailchute.tables.notices import untold
from mailchute.vocabulary import Reason, Status, Verdict

MOST_MAILS = 20


class Trouble(StrEnum):
    HELD = "held"
    FAILED = "failed"
    REJECTED = "with a rejected file"
    EMPTY = "without a document"


@dataclass(frozen=True, slots=True)
class Item:
    trouble: Trouble
    mail: Mail
    rejected: list[Part]


@dataclass(frozen=True, slots=True)
class News:
    counts: dict[Trouble, int]
    listed: list[Item]

    @property
    def total(self) -> int:
        return sum(self.counts.values())


_has_rejected_part = exists().where(parts.c.mail_id == mails.c.id, parts.c.verdict == Verdict.REJECTED)
_TROUBLE = case(
    (mails.c.status == Status.HELD, Trouble.HELD.value),
    (mails.c.status == Status.FAILED, Trouble.FAILED.value),
    ((mails.c.status == Status.PROCESSED) & _has_rejected_part, Trouble.REJECTED.value),
    (mails.c.reason == Reason.NO_DOCUMENTS, Trouble.EMPTY.value),
)


def read_news(connection: Connection, mailbox_id: str, last: int) -> News:
    waiting = select(untold.c.mail_id).where(untold.c.mailbox_id == mailbox_id, untold.c.number <= last)
    found = select(mails.c.id, mails.c.reason, mails.c.received_at, _TROUBLE.label("trouble"))
    troubled = found.where(mails.c.id.in_(waiting), _TROUBLE.is_not(None)).subquery()
    counts = connection.execute(select(troubled.c.trouble, func.count()).group_by(troubled.c.trouble)).all()
    # The reasons take turns, so that a flood of strangers cannot crowd out a supplier's one failed mail.
    turn = func.row_number().over(partition_by=troubled.c.reason, order_by=troubled.c.received_at)
    first = select(troubled.c.id, troubled.c.trouble).order_by(turn, troubled.c.received_at).limit(MOST_MAILS)
    listed = [_item(connection, mail_id, Trouble(trouble)) for mail_id, trouble in connection.execute(first).all()]
    return News({Trouble(trouble): count for trouble, count in sorted(counts)}, listed)


def _item(connection: Connection, mail_id: str, trouble: Trouble) -> Item:
    own_parts = parts_of(connection, [mail_id])[mail_id] if trouble is Trouble.REJECTED else []
    return Item(
        trouble, get_mail(connection, mail_id), [part for part in own_parts if part.verdict is Verdict.REJECTED]
    )

"""The words of a notice. Every line starts with words of ours, and no header holds a sender's."""

import hashlib
from collections.abc import Iterator
from email.message import EmailMessage

from mailchute import clock
from mailchute.addresses import parse_recipient, split_address
from mailchute.mailboxes.model import Mailbox
from mailchute.records import Mail
from mailchute.settings import Settings
from mailchute_worker.notices.news import Item, News, Trouble
from mailchute_worker.notices.quoting import inert, quoted
from mailchute_worker.notices.relay import compose, own_address
from mailchute_worker.senders.alignment import aligned

_MARK = "[mailchute]"  # in the subject, where it outlasts forwarding and replying
_MOST_FILES, _LONGEST_DETAIL = 5, 900
_HEADINGS = {
    Trouble.HELD: "Held until someone decides",
    Trouble.FAILED: "Could not be processed",
    Trouble.REJECTED: "A file was rejected",
    Trouble.EMPTY: "No document found",
}


def write_notice(settings: Settings, mailbox: Mailbox, news: News) -> EmailMessage:
    summary = f"{news.total} mails need attention" if news.total > 1 else "1 mail needs attention"
    text = "\n".join(_lines(settings, mailbox, news, summary))
    name = f"notice.{hashlib.sha256(text.encode()).hexdigest()[:24]}"
    message = compose(settings, name, list(mailbox.notify), f"{_MARK} {mailbox.name}: {summary}", text)
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834, section 5
    return message


def is_echo(mail: Mail, mailbox: Mailbox, settings: Settings) -> bool:
    """A notice that has come back, or a bounce or an answer to one. Telling of it would start a loop."""
    if _MARK in mail.subject:
        return True
    if parse_recipient(mail.recipient).address != parse_recipient(own_address(settings)).address:
        return False
    domain = split_address(mail.from_address)[1]
    return not mail.sender or any(aligned(domain, split_address(each)[1]) for each in mailbox.notify)


def _lines(settings: Settings, mailbox: Mailbox, news: News, summary: str) -> Iterator[str]:
    counts = ", ".join(f"{count} {trouble}" for trouble, count in news.counts.items())
    yield f"In {mailbox.name}, {summary}: {counts}.\n"
    for number, item in enumerate(news.listed, 1):
        yield f"{number}. {_HEADINGS[item.trouble]}"
        yield from (f"   {label + ':':9} {value}" for label, value in _facts(item))
        yield f"   Open:     {settings.web_url}/mail/{item.mail.id}\n"
    if unlisted := news.total - len(news.listed):
        yield f"And {unlisted} more.\n"
    yield f"All that needs attention: {settings.web_url}/attention\n"
    yield "Senders wrote the words in quotes, and may not be who they say."
    yield f"To stop these notices: mailchute mailbox set {mailbox.name} --remove-notify ADDRESS"


def _facts(item: Item) -> Iterator[tuple[str, str]]:
    mail = item.mail
    yield "From", quoted(mail.from_address or mail.sender) + ("" if mail.verified_by else " (not verified)")
    yield "Subject", quoted(mail.subject)
    yield "Received", clock.stamp(mail.received_at)
    if item.trouble is not Trouble.REJECTED:
        yield "Why", inert(mail.detail or "", _LONGEST_DETAIL)
        return
    for part in item.rejected[:_MOST_FILES]:
        yield "File", f"{quoted(part.name)}: {inert(part.detail or '', 300)}"
    if item.rejected[_MOST_FILES:]:
        yield "File", f"and {len(item.rejected) - _MOST_FILES} more"
    yield "To do", "Ask the sender for another file, or open the mail and make this one a document."

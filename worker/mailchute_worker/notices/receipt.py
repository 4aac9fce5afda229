"""The words of a receipt. It returns none of the mail's content, and shows nothing of the mailbox but its address."""

import re
from collections.abc import Iterator
from email.message import EmailMessage

from mailchute import clock
from mailchute.records import Mail, Part
from mailchute.settings import Settings
from mailchute.vocabulary import Reason, Verdict
from mailchute_worker.notices.quoting import inert, quoted
from mailchute_worker.notices.relay import compose

_MOST_FILES = 100
_PLAIN_ID = re.compile(r"[!-;=?-~]{1,900}")
_FATES = {
    Verdict.DOCUMENT: "Accepted",
    Verdict.DUPLICATE: "Received before",
    Verdict.OPENED: "Opened",
    Verdict.SKIPPED: "Passed over",
    Verdict.REJECTED: "NOT accepted",
}
# A part's own sentence is for operators, and names their commands and settings.
_CAUSES: dict[Reason | None, str] = {
    Reason.TYPE_NOT_ACCEPTED: "this type of file is not taken here",
    Reason.TOO_LARGE: "it is too large",
    Reason.LIMIT_EXCEEDED: "it holds too much",
    Reason.EMPTY_FILE: "it is empty",
    Reason.ENCRYPTED: "it is encrypted",
    Reason.BROKEN_FILE: "it is damaged",
    Reason.BROKEN_WRAPPER: "it cannot be opened",
    Reason.INLINE_IMAGE: "it looks like a logo",
}


def write_receipt(settings: Settings, mail: Mail, parts: list[Part]) -> EmailMessage:
    """With the headers of RFC 3834, section 3.1."""
    subject, text = f"Auto: Received: {inert(mail.subject) or 'your mail'}", "\n".join(_lines(mail, parts))
    message = compose(settings, f"receipt.{mail.id[:24]}", [mail.sender], subject, text)
    message["Auto-Submitted"] = "auto-replied"
    if _PLAIN_ID.fullmatch(mail.message_id):
        for name in "In-Reply-To", "References":
            message.set_raw(name, f"<{mail.message_id}>")  # raw, since folding would encode a long id
    return message


def _lines(mail: Mail, parts: list[Part]) -> Iterator[str]:
    yield f"Your mail to {inert(mail.recipient, 320)} arrived at {clock.stamp(mail.received_at)}.\n"
    for part in sorted(parts, key=lambda part: part.verdict is not Verdict.REJECTED)[:_MOST_FILES]:
        cause = f", because {_CAUSES[part.reason]}" if part.reason in _CAUSES else ""
        yield f"  {_FATES[part.verdict]}: {quoted(part.name)}{cause}"
    if parts[_MOST_FILES:]:
        yield f"  And {len(parts) - _MOST_FILES} more files."
    if not parts:
        yield "  It held no files."
    if mail.is_empty(parts):
        yield "\nNo document was found in it. If you meant to send one, please attach it to a new mail."
    elif any(part.verdict is Verdict.REJECTED for part in parts):
        yield "\nIf a file that was not accepted matters, please send it again in another form."
    yield f"\nThis automatic receipt confirms arrival, not approval. Reference: {mail.id[:12]}"

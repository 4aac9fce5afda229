"""The records' codes in the words of accounts payable."""

import re
import zlib
from difflib import get_close_matches

from mailchute.file_types import EXTENSIONS
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.listing import SHORT_ID
from mailchute.queries.mail import only_duplicates
from mailchute.records import Mail, Part
from mailchute.text import byte_size, one_line
from mailchute.vocabulary import Output, Reason, Status, Verdict

REASONS = {
    Reason.UNKNOWN_MAILBOX: "No mailbox has this address",
    Reason.SENDER_NOT_WHITELISTED: "Sender is not on the whitelist",
    Reason.SENDER_UNVERIFIED: "Sender could not be verified",
    Reason.DNS_UNAVAILABLE: "Sender could not be checked yet",
    Reason.DISPOSABLE_DOMAIN: "Sent from a throwaway address",
    Reason.TAG_NOT_ENABLED: "Sent to an unknown tag",
    Reason.NO_DOCUMENTS: "No document in this mail",
    Reason.UNREADABLE: "Mail could not be read",
    Reason.LIMIT_EXCEEDED: "Mail is over a limit",
    Reason.DISCARDED: "Discarded",
}
VERDICTS = {
    Verdict.DOCUMENT: "Document",
    Verdict.DUPLICATE: "Duplicate",
    Verdict.SKIPPED: "Skipped",
    Verdict.REJECTED: "Rejected",
    Verdict.OPENED: "Unpacked",
}
PROOFS = {
    "dkim": "Verified by the digital signature of the sender's domain (DKIM)",
    "spf": "Verified: it came from a server that the sender's domain approves (SPF)",
    "relay": "Verified: it came through your own trusted mail server",
    "forwarder": "Verified: it was forwarded by an address that this mailbox trusts",
    "operator": "Vouched for by the operator who handed it in",
}
OUTPUTS = {
    Output.DOCUMENTS: ("Documents", "Each invoice or receipt is filed once."),
    Output.INBOX: ("Inbox rows", "A workflow reads each mail as a row."),
    Output.WORK_ITEMS: ("Work items", "A robot takes each mail from a queue."),
}
ROLES = {
    "viewer": "Viewer: looks and downloads",
    "clerk": "Clerk: also releases, discards and voids",
    "admin": "Administrator: also manages mailboxes and people",
}
WORK = {
    "mailchute.mail": "Reading new mail",
    "mailchute.conversion": "Documents in line to be read",
    "verify": "Checking senders",
    "convert": "Reading documents",
    "convert_for_rows": "Reading documents for inbox rows",
    "hand_on": "Preparing runs and work items",
    "run": "Runs",
    "publish": "Announcing events",
    "call": "Sending events",
    "notice": "Gathering notices",
    "tell": "Sending notices",
    "receipt": "Sending receipts",
    "sweep": "Routine check of stored mail",
    "look_again": "Finishing an erasure",
}
_NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<bare>[^"<]*)) <(?P<address>.*)>')
FAILURES = {403: "Not allowed", 404: "Nothing here", 503: "Back in a moment"}


def status_of(mail: Mail) -> str:
    return "empty" if mail.status is Status.PROCESSED and mail.reason is Reason.NO_DOCUMENTS else str(mail.status)


def why_no_document(mail: Mail, parts: list[Part]) -> tuple[str, str]:
    """The code that colours it, and the words for a row of a list. Both are empty where there is nothing to say."""
    if mail.reason:
        return ("", "") if mail.status is Status.DISCARDED else (status_of(mail), REASONS.get(mail.reason, ""))
    return ("duplicate", "Only duplicates, received before") if only_duplicates(parts) else ("", "")


def is_verified(mail: Mail) -> bool:
    """A proof can be on record for a mail whose whitelist entry is still in doubt."""
    return bool(mail.verified_by) and mail.reason not in (Reason.SENDER_UNVERIFIED, Reason.DNS_UNAVAILABLE)


def lacks_tag(mail: Mail, mailboxes: list[Mailbox]) -> bool:
    """Whatever it is held for, releasing it as it is would file it where no reader looks."""
    return any(box.id == mail.mailbox_id and mail.tag not in box.tags for box in mailboxes)


def likeliest_tag(mail: Mail, mailbox: Mailbox) -> str:
    return (get_close_matches(mail.tag, mailbox.tags, 1) or mailbox.tags)[0]


def sender_of(mail: Mail) -> tuple[str, str]:
    return name_and_address(mail.contacts["from"], mail.from_address or mail.sender)


def name_and_address(written: list[str], address: str = "") -> tuple[str, str]:
    """Pages show both, since anyone can type any name."""
    first = written[0] if written else ""
    named = _NAMED.fullmatch(first)
    name = re.sub(r"\\(.)", r"\1", named["quoted"] or named["bare"] or "") if named else ""
    address = one_line(address or (named["address"] if named else first))
    return one_line(name) or address.partition("@")[2] or "Unknown sender", address


def initials(name: str) -> str:
    return "".join(word[0] for word in re.findall(r"\w+", name)[:2]).upper() or "?"


def tint(text: str) -> int:
    return zlib.crc32(text.encode()) % 6


def file_kind(content_type: str) -> str:
    return EXTENSIONS.get(content_type, ".file")[1:].upper()


def size(count: int) -> str:
    return byte_size(count).replace("iB", "B")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(sentence: str, parts: list[Part]) -> str:
    """A step of a timeline, with a document's name in place of its id."""
    names = {part.document_id[:SHORT_ID]: f"“{part.name}”" for part in parts if part.document_id}
    sentence = re.sub(r"(?<=the document )\w+", lambda found: names.get(found[0], found[0]), sentence)
    return re.sub(r"(\d+) ((?:new )?document)\(s\)", lambda found: counted(int(found[1]), found[2]), sentence)


def without_commands(message: str) -> str:
    """Leaves out the sentences that send the reader to a terminal."""
    return " ".join(each for each in re.split(r"(?<=\.) ", message) if "`mailchute " not in each) or message

"""Reads one mail. These functions take any bytes, never raise, and may run in several threads at once."""

from mailchute import file_types as types
from mailchute.settings import Settings
from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.body import read_body
from mailchute_worker.reading.budget import Budget, LimitExceeded
from mailchute_worker.reading.contents import Attachment, Contents
from mailchute_worker.reading.header_block import as_sent, header_block
from mailchute_worker.reading.headers import headers_of
from mailchute_worker.reading.listing import Listing
from mailchute_worker.reading.mime import open_mime
from mailchute_worker.reading.model import FileRules, Headers, Reading
from mailchute_worker.reading.sniffing import sniff, type_by_signature

_DEFAULT_RULES = FileRules()
_NO_MAIL = Why(Reason.UNREADABLE, "This is not a mail: it has no headers. `mailchute mail raw ID` shows what arrived.")
_BROKEN_MSG = Why(Reason.BROKEN_WRAPPER, "A piece of this Outlook file is damaged. Save the mail from Outlook again.")


def is_outlook_file(raw: bytes) -> bool:
    """Whether this is a mail as Outlook saves it, which is read like any other."""
    is_compound = type_by_signature(raw) == types.COMPOUND_FILE
    return is_compound and sniff(raw, "", Budget(Settings())) == types.OUTLOOK


def read_headers(raw: bytes) -> Headers:
    if is_outlook_file(raw):
        from mailchute_worker.reading.saved_msg import msg_headers

        return msg_headers(raw, Budget(Settings()))
    return headers_of(header_block(as_sent(raw)))


def read_mail(raw: bytes, settings: Settings, rules: FileRules = _DEFAULT_RULES) -> Reading:
    budget, mail, from_outlook = Budget(settings), as_sent(raw), is_outlook_file(raw)
    block = header_block(b"" if from_outlook else mail)
    headers = read_headers(raw) if from_outlook else headers_of(block)
    try:
        budget.check_mail_size(len(raw))
        if from_outlook:
            return _read_outlook_file(raw, headers, rules, budget)
        if not block.lines.strip():
            return Reading(headers, failure=_NO_MAIL)
        return _read_parts(open_mime(mail, budget), headers, rules, budget)
    except LimitExceeded as limit:
        return Reading(headers, failure=limit.why)
    except Exception as error:  # a verdict that can be replayed, not a job that comes back for ever
        detail = f"The mail's structure cannot be read ({type(error).__name__}). `mailchute mail raw ID` shows it."
        return Reading(headers, failure=Why(Reason.UNREADABLE, detail))


def _read_outlook_file(raw: bytes, headers: Headers, rules: FileRules, budget: Budget) -> Reading:
    from mailchute_worker.reading.wrappers.outlook import open_msg

    contents = open_msg(raw, budget)
    if contents.damaged:
        contents.attachments.append(Attachment("", None, refusal=_BROKEN_MSG))
    return _read_parts(contents, headers, rules, budget)


def _read_parts(contents: Contents, headers: Headers, rules: FileRules, budget: Budget) -> Reading:
    budget.spend_parts(contents.part_count)
    listing = Listing(rules, budget, headers.subject)
    listing.add_mail(contents)
    if rules.body_as_document:
        listing.add_bodies()
    return Reading(headers, *read_body(contents), files=tuple(listing.files))

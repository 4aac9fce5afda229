"""Reads one mail. Both functions take any bytes, never raise, and may run in several threads at once."""

from mailchute.settings import Settings
from mailchute.vocabulary import Reason, Verdict, Why
from mailchute_worker.reading.body import read_body
from mailchute_worker.reading.budget import Budget, LimitExceeded
from mailchute_worker.reading.header_block import as_sent, header_block
from mailchute_worker.reading.headers import headers_of
from mailchute_worker.reading.listing import Listing
from mailchute_worker.reading.mime import open_mime
from mailchute_worker.reading.model import FileRules, Headers, Reading

_DEFAULT_RULES = FileRules()
_NO_MAIL = Why(Reason.UNREADABLE, "This is not a mail: it has no headers. `mailchute mail raw ID` shows what arrived.")


def read_headers(raw: bytes) -> Headers:
    return headers_of(header_block(as_sent(raw)))


def read_mail(raw: bytes, settings: Settings, rules: FileRules = _DEFAULT_RULES) -> Reading:
    budget, mail = Budget(settings), as_sent(raw)
    block = header_block(mail)
    headers = headers_of(block)
    try:
        budget.check_mail_size(len(raw))
        return _read_parts(mail, headers, rules, budget) if block.lines.strip() else Reading(headers, failure=_NO_MAIL)
    except LimitExceeded as limit:
        return Reading(headers, failure=limit.why)
    except Exception as error:  # a verdict that can be replayed, not a job that comes back for ever
        detail = f"The mail's structure cannot be read ({type(error).__name__}). `mailchute mail raw ID` shows it."
        return Reading(headers, failure=Why(Reason.UNREADABLE, detail))


def _read_parts(mail: bytes, headers: Headers, rules: FileRules, budget: Budget) -> Reading:
    contents = open_mime(mail, budget)
    budget.spend_parts(contents.part_count)
    listing = Listing(rules, budget)
    listing.add_mail(contents)
    if rules.body_as_document and not any(file.verdict is Verdict.DOCUMENT for file in listing.files):
        listing.add_bodies()
    return Reading(headers, *read_body(contents), files=tuple(listing.files))

"""Reads a mailbox's settings from its form."""

import re
import unicodedata
from typing import Any

from starlette.datastructures import FormData

from mailchute.errors import BadInput
from mailchute.mailboxes.model import Mailbox
from mailchute.text import parse_byte_size
from mailchute.vocabulary import Output
from mailchute_console.web.wording import size

_TICK_BOXES = {
    Output.DOCUMENTS: ("receipts", "body_as_document"),
    Output.INBOX: ("receipts", "trigger", "include_attachments"),
    Output.WORK_ITEMS: ("receipts", "trigger", "parse_mail"),
}


def rules_from(form: FormData, now: Mailbox) -> dict[str, Any]:
    rules: dict[str, Any] = {name: name in form for name in _TICK_BOXES[now.output]}
    rules |= {name: text(form, name) for name in ("tags", "notify", "owner", "max_emails") if name in form}
    rules |= {name: text(form, name) or None for name in ("event_url", "target_url") if name in form}
    return rules | _file_rules(form, now) if now.output is Output.DOCUMENTS else rules


def text(form: FormData, name: str) -> str:
    return str(form.get(name, "")).strip()


def slug(name: str) -> str:
    """People type "Zürich Head Office" for zurich-head-office."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.sub(r"[^\w./-]+", "-", unaccented).strip("-.")


def _file_rules(form: FormData, now: Mailbox) -> dict[str, Any]:
    if not (types := form.getlist("types")):
        raise BadInput("Tick at least one kind of file.")
    largest = text(form, "largest")
    if largest == size(now.max_file_bytes):  # shown rounded
        return {"types": types}
    try:
        return {"types": types, "max_file_bytes": parse_byte_size(f"{largest}MB" if largest.isdigit() else largest)}
    except (ValueError, OverflowError):
        raise BadInput(f"{largest!r} is not a size such as 500 KB or 10 MB.") from None

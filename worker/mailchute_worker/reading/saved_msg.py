"""Reads an Outlook .msg that is the whole input as the mail that it is."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from mailchute.text import one_line
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.header_block import as_sent, header_block
from mailchute_worker.reading.headers import headers_of
from mailchute_worker.reading.model import Headers
from mailchute_worker.reading.wrappers import mapi
from mailchute_worker.reading.wrappers.outlook import own_properties

_INTERNET_HEADERS, _SUBJECT, _MESSAGE_ID, _SENT_AT = 0x007D, 0x0037, 0x1035, 0x0039
_SENDER_NAME, _SENDER_SMTP, _SENDER_ADDRESS = 0x0C1A, 0x5D01, 0x0C1F
_TEXTS = (_INTERNET_HEADERS, _SUBJECT, _MESSAGE_ID, _SENDER_NAME, _SENDER_SMTP, _SENDER_ADDRESS)


def msg_headers(raw: bytes, budget: Budget) -> Headers:
    """Those that it arrived with, or else Outlook's own. Nothing can prove an author, so there is none."""
    try:
        properties = own_properties(raw, budget, _TEXTS)
        charset = mapi.message_charset(properties)
        texts = {name: mapi.text(properties, name, charset, most=1 << 18) for name in _TEXTS}
        headers = headers_of(header_block(as_sent((texts[_INTERNET_HEADERS].strip() or _as_fields(texts)).encode())))
        return replace(headers, author=None, date=headers.date or _sent_at(properties))
    except Exception:  # damaged or past a limit, which opening it will report
        return Headers()


def _as_fields(texts: dict[int, str]) -> str:
    address = next((texts[name] for name in (_SENDER_SMTP, _SENDER_ADDRESS) if "@" in texts[name]), "")
    name = texts[_SENDER_NAME].replace("\\", "").replace('"', "")
    sender = f'"{name}" <{address}>' if address else ""
    fields = {"Subject": texts[_SUBJECT], "Message-ID": texts[_MESSAGE_ID], "From": sender}
    return "".join(f"{field}: {one_line(value)}\n" for field, value in fields.items() if value)


def _sent_at(properties: mapi.Properties) -> datetime | None:
    ticks = int.from_bytes(properties.get(_SENT_AT, (0, b""))[1][:8], "little")  # of 100 ns
    return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7) if 10**17 < ticks < 10**18 else None

"""The MAPI properties that winmail.dat and Outlook's .msg share, and what they mean (MS-OXPROPS)."""

from mailchute_worker.reading.charsets import to_text
from mailchute_worker.reading.contents import Attachment, Body, Contents
from mailchute_worker.reading.headers import bare_id

BODY, HTML, INTERNET_CODE_PAGE, MESSAGE_CODE_PAGE = 0x1000, 0x1013, 0x3FDE, 0x3FFD
PACKED_RTF = 0x1009
DATA, SHORT_NAME, LONG_NAME, DISPLAY_NAME = 0x3701, 0x3704, 0x3707, 0x3001
CONTENT_ID, FLAGS, HIDDEN = 0x3712, 0x3714, 0x7FFE
OBJECT, ANSI, UNICODE, BINARY = 0x000D, 0x001E, 0x001F, 0x0102
_SHOWN_IN_HTML = 0x4
_CODE_PAGES = {65001: "utf-8", 50220: "iso-2022-jp", 20866: "koi8-r", 21866: "koi8-u", 51932: "euc-jp"}

Properties = dict[int, tuple[int, bytes]]  # by id: the type and the value


def attachment_of(properties: Properties, charset: str) -> Attachment:
    names = (text(properties, name, charset) for name in (LONG_NAME, SHORT_NAME, DISPLAY_NAME))
    return Attachment(
        name=next(filter(None, names), ""),
        content=properties[DATA][1] if DATA in properties else b"",
        content_id=bare_id(text(properties, CONTENT_ID, charset)),
        inline=bool(number(properties, FLAGS) & _SHOWN_IN_HTML or number(properties, HIDDEN) & 0xFF),
    )


def contents_of(properties: Properties, attachments: list[Attachment], charset: str) -> Contents:
    html_charset = charset_of(number(properties, INTERNET_CODE_PAGE))
    return Contents(attachments, _body(properties, BODY, charset), _body(properties, HTML, html_charset))


def message_charset(properties: Properties) -> str:
    return charset_of(number(properties, MESSAGE_CODE_PAGE) or number(properties, INTERNET_CODE_PAGE))


def charset_of(code_page: int) -> str:
    if 28591 <= code_page <= 28605:
        return f"iso-8859-{code_page - 28590}"
    return _CODE_PAGES.get(code_page, f"cp{code_page}") if code_page else ""


def number(properties: Properties, name: int) -> int:
    return int.from_bytes(properties[name][1][:4], "little") if name in properties else 0


def text(properties: Properties, name: int, charset: str, most: int = 4096) -> str:
    kind, value = properties.get(name, (ANSI, b""))
    return to_text(value[:most], "utf-16-le" if kind == UNICODE else charset).partition("\0")[0]


def _body(properties: Properties, name: int, charset: str) -> list[Body]:
    if name not in properties:
        return []
    kind, value = properties[name]
    if kind == UNICODE:
        return [Body(value.decode("utf-16-le", "replace").rstrip("\0").encode(), "utf-8")]
    return [Body(value.rstrip(b"\0"), charset)]

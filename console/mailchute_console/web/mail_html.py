"""A mail's HTML, made harmless three times over: cleaned here, confined by its policy, and framed in a sandbox."""

import base64
import re
from html import escape
from urllib.parse import unquote

import nh3
from fastapi import Response
from fastapi.responses import HTMLResponse

from mailchute_console.web.thumbnails import SHOWN_IN_BROWSER
from mailchute_worker.reading import Reading

_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'; sandbox allow-popups allow-popups-to-escape-sandbox"
)
_START = (
    '<!doctype html><meta charset="utf-8"><style>body{margin:20px;font:14px/1.55 Inter,system-ui,sans-serif;'
    "color:#1b2230;background:#fff;overflow-wrap:anywhere}img{max-width:100%;height:auto}"
    "img:not([src]){display:none}</style>"
)
_ATTRIBUTES = {
    "*": {"style", "align", "valign", "width", "height", "bgcolor", "color", "dir", "face", "size", "border"},
    "a": {"href"},
    "img": {"src", "alt"},
    "table": {"cellpadding", "cellspacing"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_MAY_LOAD = re.compile(r"url|image|src|expression|[\\@]", re.IGNORECASE)
_MOST_TAGS = 20_000  # parsing nested tags takes quadratic time
_MOST_CHARACTERS = _MOST_PICTURE_BYTES = 8 << 20


def html_response(reading: Reading) -> Response:
    html = reading.html
    if html and len(html) <= _MOST_CHARACTERS and html.count("<") <= _MOST_TAGS:
        body = _cleaned(html, reading)
    else:
        body = f'<div style="white-space:pre-wrap">{escape(reading.text)}</div>'
    return HTMLResponse(_START + body, headers={"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})


def _cleaned(html: str, reading: Reading) -> str:
    pictures = {f.content_id: f for f in reading.files if f.content_id and f.content_type in SHOWN_IN_BROWSER}
    room = _MOST_PICTURE_BYTES

    def picture(source: str) -> str | None:
        nonlocal room
        if re.match("data:image/(png|jpeg|gif|webp);", source):
            return source
        file = pictures.get(unquote(source[4:])) if source.lower().startswith("cid:") else None
        if not (file and file.content) or file.size > room:
            return None
        room -= file.size
        return f"data:{file.content_type};base64,{base64.b64encode(file.content).decode()}"

    def kept(_tag: str, attribute: str, value: str) -> str | None:
        if attribute == "style":
            return ";".join(rule for rule in value.split(";") if not _MAY_LOAD.search(rule))
        if attribute == "href":
            return value if re.match("https?://|mailto:|tel:", value, re.IGNORECASE) else None
        return picture(value) if attribute == "src" else value

    return nh3.clean(
        html,
        tags=nh3.ALLOWED_TAGS | {"font", "tfoot"},
        clean_content_tags={"script", "style", "title"},
        attributes=_ATTRIBUTES,
        attribute_filter=kept,
        url_schemes={"http", "https", "mailto", "tel", "cid", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )

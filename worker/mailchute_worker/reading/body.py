"""Gives a mail's text and HTML as strings. Every pattern here runs in linear time, whatever the HTML."""

import re
from html import unescape

from mailchute.text import storable
from mailchute_worker.reading.charsets import to_text
from mailchute_worker.reading.contents import Body, Contents

_MOST_CHARACTERS = 1_000_000
_MOST_BYTES = 4 * _MOST_CHARACTERS
_META_CHARSET = re.compile(rb"<meta[^<>]{1,200}charset=[\"']?([\w-]+)", re.IGNORECASE)
_UNSEEN = re.compile(r"<(?:!--.*?(?:-->|\Z)|(script|style|title)\b.*?(?:</\1\s*>|\Z))", re.IGNORECASE | re.DOTALL)
_LINK = re.compile(r"""<a\s[^<>]{0,500}?href=["'](https?:[^"'<>]{1,2000})["'][^<>]{0,500}>([^<]*)""", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<(?:br|/?(?:p|div|h[1-6]|table|blockquote)|/tr|li|hr)\b[^<>]*>", re.IGNORECASE)
_CELL_END = re.compile(r"</t[dh]>", re.IGNORECASE)
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*>")
_OVERLONG_NUMBER = re.compile(r"&#\d{10,}")  # `unescape` raises on thousands of digits


def read_body(contents: Contents) -> tuple[str, str | None]:
    html = _safe(_joined(contents.html, _MOST_BYTES)) or None
    text = _joined(contents.text, _MOST_BYTES)[:_MOST_CHARACTERS]
    if html and not text.strip():
        text = _html_to_text(html)[:_MOST_CHARACTERS]
    return _safe(text).replace("\r\n", "\n"), html


def body_file(contents: Contents) -> tuple[str, bytes] | None:
    """The whole body as a file, with its type. The BOM overrules any charset that the HTML itself names."""
    for content_type, pieces in ("text/html", contents.html), ("text/plain", contents.text):
        if (text := _joined(pieces, None)).strip():
            return content_type, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")
    return None


def _joined(pieces: list[Body], most: int | None) -> str:
    texts = []
    for piece in pieces:
        content = piece.content[:most]
        texts.append(to_text(content, piece.charset or _own_charset(content)))
        most = None if most is None else most - len(content)
    return "\n".join(filter(None, texts))


def _own_charset(content: bytes) -> str:
    named = not content.isascii() and _META_CHARSET.search(content, 0, 2048)
    return named[1].decode() if named else ""


def _safe(text: str) -> str:
    return text if text.isascii() and "\x00" not in text else storable(text)


def _html_to_text(html: str) -> str:
    html = " ".join(_UNSEEN.sub("", html).split())
    html = _LINK.sub(lambda link: link[2] if link[1] in link[2] else f"{link[2]} ({link[1]}) ", html)
    text = unescape(_OVERLONG_NUMBER.sub("", _TAG.sub("", _CELL_END.sub(" ", _LINE_BREAK.sub("\n", html)))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))

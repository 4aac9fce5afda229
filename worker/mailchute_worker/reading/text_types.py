"""Tells kinds of text apart by how they start: mail, XML, HTML and tables."""

import codecs
import csv
import re

from mailchute import file_types as types
from mailchute_worker.reading.header_block import as_sent, header_block

_MAIL_FIELDS = frozenset({"from", "to", "subject", "date", "message-id", "mime-version", "content-type"})
_FIRST_FIELD = re.compile(rb"[A-Za-z][\w.-]*:")
_TRACE_FIELD = re.compile(
    rb"\n(?:received(?:-spf)?|return-path|delivered-to|authentication-results|dkim-signature|(?:arc|x)-[\w-]+):",
    re.IGNORECASE,
)
_SENT_FIELDS = frozenset({"to", "received", "message-id"})
_PAGE_TYPE = re.compile(rb"\ncontent-type:\s*(?:multipart/related|text/html)", re.IGNORECASE)
_TABLE_NAMES = (".csv", ".tsv", ".psv")
_PROLOG = re.compile(r"\s*(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[[^\]]*\])*>)", re.DOTALL | re.IGNORECASE)
_ELEMENT = re.compile(r"\s*<(?:[\w.-]+:)?([^\W\d][\w.-]*)(?:\s*/?>|\s+[\w:.-]+\s*=)")
_HTML_ROOT = re.compile("html|head|body|meta|title|div|p|table|span|br|h[1-6]|style|script|center|font|a|b|img|ul|pre")


def is_mail(head: bytes, name: str = "") -> bool:
    head = as_sent(head)
    if not _FIRST_FIELD.match(head):
        return False
    block = header_block(head)
    fields = block.fields(_MAIL_FIELDS)
    if len(head) > 4000 and block.body_start > head.rfind(b"\n") and _TRACE_FIELD.search(block.lines):
        return True  # the fields of the relays alone fill the sample, which may end inside one
    if b"%PDF-" in head[block.body_start :][:16] and not fields.keys() & {"from", "mime-version"}:
        return False  # a download script has left its HTTP headers in front
    if "content-type" in fields or "mime-version" in fields:
        return True
    table = name.lower().endswith(_TABLE_NAMES) or (not block.regular and table_type(head[block.body_start :], ""))
    return len(fields) > 1 and b"@" in block.lines and not table  # a report may start with Date: and From: too


def is_web_archive(head: bytes, name: str) -> bool:
    """A saved page (RFC 2557) has the form of a mail, but was sent to nobody."""
    block = header_block(as_sent(head))
    if block.fields(_SENT_FIELDS) or not _PAGE_TYPE.search(block.lines):
        return False
    return name.lower().endswith((".mht", ".mhtml")) or b"content-location:" in head.lower()


def is_whole_xml(content: bytes) -> bool:
    """Prose may start with <snip>, but does not end by closing an element as well."""
    closing = content[-200:].replace(b"\0", b"").rstrip()
    return closing.endswith(b">") and b"</" in closing and markup_type(content[:8192]) == types.XML


def markup_type(head: bytes) -> str | None:
    text, position = _text(head), 0
    while prolog := _PROLOG.match(text, position):
        position = prolog.end()
    if not (root := _ELEMENT.match(text, position)):
        return None
    name = root[1].lower()
    if name == "svg":
        return "image/svg+xml"
    declared = text.lstrip().startswith("<?xml")
    return "text/html" if name == "html" or (_HTML_ROOT.fullmatch(name) and not declared) else types.XML


def table_type(head: bytes, name: str) -> str | None:
    """Bytes cannot tell a ragged or one-column table from other plain text, so there the name may."""
    lines = [line for line in _text(head).splitlines()[:20] if line.strip()]
    lines = lines[:-1] if len(lines) > 2 else lines  # the sample may end inside the last
    if name.lower().endswith(_TABLE_NAMES) or any(_is_table(lines, delimiter) for delimiter in ",;\t|"):
        return types.CSV
    return None


def _is_table(lines: list[str], delimiter: str) -> bool:
    if len(lines) < 2 or delimiter not in lines[0] or ", " in lines[0]:
        return False
    try:
        header, *rows = csv.reader(lines, delimiter=delimiter)
    except csv.Error:
        return False
    return sum(map(bool, header)) > 1 and {len(row) for row in rows} == {len(header)}


def _text(head: bytes) -> str:
    utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\x00"))
    return head.decode("utf-16" if utf16 else "utf-8-sig", "replace")

"""Opens one MIME message: mail-parser reads its skeleton, and each leaf's bytes come from the mail itself."""

import re
from collections.abc import Iterator
from email.message import Message
from typing import Self

from mailparser import MailParser

from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import decode_words, to_text
from mailchute_worker.reading.contents import Attachment, Body, Contents
from mailchute_worker.reading.cut import cut_bodies
from mailchute_worker.reading.headers import bare_id
from mailchute_worker.reading.sniffing import type_by_signature
from mailchute_worker.reading.transfer import decode_body
from mailchute_worker.reading.wrappers.uuencode import split_uuencoded

_RESTATED_BODIES = {"text/enriched", "text/watch-html", "text/x-amp-html"}
_FRAGMENT = Why(Reason.BROKEN_WRAPPER, "This is one piece of a mail that was split up. Ask for it in one piece.")
_NOT_A_WORD = re.compile(r"\(.*|[^a-z0-9]")


class _TreeParser(MailParser):  # type: ignore[misc]
    def parse(self) -> Self:
        """Keeps the tree and leaves out mail-parser's second pass, which decodes every header and body."""
        return self


def open_mime(raw: bytes, budget: Budget) -> Contents:
    skeleton = cut_bodies(raw, budget)
    tree = _TreeParser.from_string("\n".join([*skeleton.lines, ""])).message
    leaves = list(_leaves(tree, related=False))
    budget.check_parts(len(leaves) - 2)
    contents = Contents()
    for part, token, related in leaves:
        attachment = _attachment(part, raw, skeleton.spans[token], related)
        attachment.unterminated = skeleton.unterminated and token == len(skeleton.spans) - 1
        _add(contents, part, attachment, budget)
    return contents


def _leaves(part: Message, related: bool) -> Iterator[tuple[Message, int, bool]]:
    """Each leaf with the number of its body, and whether it belongs to an HTML page (RFC 2387)."""
    payload = part.get_payload()
    if isinstance(payload, list) and (kind := part.get_content_type()).startswith("multipart/"):
        for child in payload:
            yield from _leaves(child, kind == "multipart/related")  # type: ignore[arg-type]
        return
    if isinstance(payload, list):  # the parser takes the number for an attached mail
        payload = payload[0].get_payload()  # type: ignore[union-attr]
    if isinstance(payload, str) and payload.strip():
        yield part, int(payload), related


def _attachment(part: Message, raw: bytes, span: tuple[int, int], related: bool) -> Attachment:
    declared, disposition = part.get_content_type(), part.get_content_disposition()
    content = decode_body(raw, *span, _encoding(part))
    if declared.startswith("multipart/") and _encoding(part) == "base64" and b"\n--" in content:
        content = f"Content-Type: {part['content-type']}\n\n".encode(errors="replace") + content  # forbidden, but sent
    return Attachment(
        name=_parameter(part, "content-disposition", "filename") or _parameter(part, "content-type", "name"),
        content=content,
        declared_type=declared,
        content_id=bare_id(part["content-id"]) if "content-id" in part else "",
        inline=disposition == "inline" or (related and disposition is None),
        refusal=_FRAGMENT if declared == "message/partial" else None,
    )


def _add(contents: Contents, part: Message, leaf: Attachment, budget: Budget) -> None:
    content = leaf.content or b""
    if "uue" in _encoding(part) and (files := split_uuencoded(content, budget)[1]):
        leaf.name, leaf.content, leaf.refusal = leaf.name or files[0].name, files[0].content, files[0].refusal
        content = leaf.content or b""
    if leaf.name or part.get_content_disposition() == "attachment" or type_by_signature(content):
        contents.attachments.append(leaf)
    elif leaf.declared_type == "text/html":
        contents.html.append(Body(content, _parameter(part, "content-type", "charset")))
    elif leaf.declared_type == "text/plain" or _is_false_multipart(leaf):
        text, files = split_uuencoded(content, budget)
        contents.text.append(Body(text, _parameter(part, "content-type", "charset")))
        contents.attachments += files
    elif leaf.declared_type not in _RESTATED_BODIES:
        contents.attachments.append(leaf)


def _is_false_multipart(leaf: Attachment) -> bool:
    return leaf.declared_type.startswith("multipart/") and not (leaf.content or b"").startswith(b"Content-Type:")


def _encoding(part: Message) -> str:
    return _NOT_A_WORD.sub("", part.get("content-transfer-encoding", "").partition(";")[0].lower())


def _parameter(part: Message, header: str, name: str) -> str:
    """Where a sender gives both forms, the one of RFC 2231 is the exact one."""
    if name not in part.get(header, "").lower():
        return ""
    values: list[str | tuple[str | None, str | None, str]]
    values = [value for key, value in part.get_params([], header) if key.lower() == name]
    for value in values:
        if isinstance(value, tuple):
            text = value[2].removeprefix('"').removesuffix('"')
            octets = text.encode("latin-1" if max(text, default="") <= "\xff" else "utf-8", "replace")
            return decode_words(to_text(octets, value[0] or ""))
    return decode_words(str(values[0])) if values else ""

"""Opens one MIME message: mail-parser reads its skeleton, and each leaf's bytes come from the mail itself."""

import re
from collections.abc import Iterator
from email.message import Message
from typing import Self

from mailparser import MailParser

from mailchute.file_types import PDF
from mailchute.vocabulary import Reason, Why
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import decode_words, to_text
from mailchute_worker.reading.contents import Attachment, Body, Contents
from mailchute_worker.reading.cut import cut_bodies
from mailchute_worker.reading.headers import bare_id
from mailchute_worker.reading.names import keeping_number
from mailchute_worker.reading.sniffing import is_odd_pdf, type_by_signature, type_under_base64
from mailchute_worker.reading.text_types import is_whole_xml
from mailchute_worker.reading.transfer import decode_body, undeclared_base64
from mailchute_worker.reading.wrappers.uuencode import split_uuencoded, split_uuencoded_html

_RESTATED_BODIES = {"text/enriched", "text/watch-html", "text/x-amp-html"}
_FRAGMENT = Why(Reason.BROKEN_WRAPPER, "This is one piece of a mail that was split up. Ask for it in one piece.")
_USUAL_CHARSET = re.compile(r'text/\w+;\s*charset="?([\w-]+)"?')
_NOT_A_WORD = re.compile(r"\(.*|[^a-z0-9]")


class _TreeParser(MailParser):  # type: ignore[misc]
    def parse(self) -> Self:
        """Keeps the tree and leaves out mail-parser's second pass, which decodes every header and body."""
        return self


def open_mime(raw: bytes, budget: Budget) -> Contents:
    skeleton = cut_bodies(raw, budget)
    tree = _TreeParser.from_string("\n".join([*skeleton.lines, ""])).message
    leaves = list(_leaves(tree, parent=""))
    budget.check_parts(len(leaves) - 2)
    contents = Contents()
    for part, token, parent in leaves:
        attachment = _attachment(part, raw, skeleton.spans[token], parent)
        attachment.unterminated = skeleton.unterminated and token == len(skeleton.spans) - 1
        _add(contents, part, attachment, budget)
        if attachment.name and _is_named_body(part, parent, contents):  # listed too, in case it was meant as a file
            contents.html.append(_body(part, attachment.content or b""))
    return contents


def _leaves(part: Message, parent: str) -> Iterator[tuple[Message, int, str]]:
    """Each leaf with the number of its body, and the type of the multipart around it."""
    payload = part.get_payload()
    if isinstance(payload, list) and (kind := part.get_content_type()).startswith("multipart/"):
        for child in payload:
            yield from _leaves(child, kind)  # type: ignore[arg-type]
        return
    if isinstance(payload, list):  # the parser takes the number for an attached mail
        payload = payload[0].get_payload()  # type: ignore[union-attr]
    if isinstance(payload, str) and payload.strip():
        yield part, int(payload), parent


def _attachment(part: Message, raw: bytes, span: tuple[int, int], parent: str) -> Attachment:
    declared, disposition = part.get_content_type(), part.get_content_disposition()
    content = decode_body(raw, *span, _encoding(part))
    if declared.startswith("multipart/") and _encoding(part) == "base64" and b"\n--" in content:
        content = f"Content-Type: {part['content-type']}\n\n".encode(errors="replace") + content  # forbidden, but sent
    if (hidden := type_under_base64(content)) and (not _encoding(part) or hidden == declared == PDF):
        content = undeclared_base64(content)  # the script forgot to declare it, or encoded twice
    name = _parameter(part, "content-disposition", "filename") or _parameter(part, "content-type", "name")
    return Attachment(
        name=keeping_number(name),
        content=content,
        declared_type=declared,
        content_id=bare_id(part["content-id"]) if "content-id" in part else "",
        location=part.get("content-location", ""),
        inline=disposition == "inline" or (parent == "multipart/related" and disposition is None),
        refusal=_FRAGMENT if declared == "message/partial" else None,
    )


def _add(contents: Contents, part: Message, leaf: Attachment, budget: Budget) -> None:
    content = leaf.content or b""
    if "uue" in _encoding(part) and (files := split_uuencoded(content, budget)[1]):
        leaf.name, leaf.content, leaf.refusal = leaf.name or files[0].name, files[0].content, files[0].refusal
        content = leaf.content or b""
    if leaf.name or part.get_content_disposition() == "attachment" or type_by_signature(content) or is_odd_pdf(content):
        contents.attachments.append(leaf)
    elif leaf.declared_type == "text/html":
        html, files = split_uuencoded_html(content, budget)
        contents.html.append(_body(part, html))
        listed = {each.name for each in contents.attachments} if files else set()
        contents.attachments += [each for each in files if each.name not in listed or not contents.text]
    elif leaf.declared_type == "text/plain" or _is_false_multipart(leaf):
        text, files = split_uuencoded(content, budget)
        contents.text.append(_body(part, text))
        contents.attachments += [leaf] if is_whole_xml(content) else files
    elif leaf.declared_type not in _RESTATED_BODIES:
        contents.attachments.append(leaf)


def _body(part: Message, content: bytes) -> Body:
    usual = _USUAL_CHARSET.fullmatch(part.get("content-type", ""))  # spares the slow parsing of parameters
    return Body(content, usual[1] if usual else _parameter(part, "content-type", "charset"))


def _is_named_body(part: Message, parent: str, contents: Contents) -> bool:
    if contents.html or part.get_content_type() != "text/html" or part.get_content_disposition() == "attachment":
        return False
    return parent in ("multipart/alternative", "multipart/related") or not contents.text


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

"""Hands out what a sender sent. Only PDFs and plain pictures ever show in the browser; all else downloads."""

import re
from urllib.parse import quote

from fastapi import Response

from mailchute.errors import NotFound
from mailchute.file_types import MAIL, UNKNOWN
from mailchute.queries.documents import content_of
from mailchute.queries.listing import SHORT_ID
from mailchute.queries.mail import Story, raw_copy
from mailchute.records import Mail, Part
from mailchute.text import one_line
from mailchute_console.web.thumbnails import SHOWN_IN_BROWSER
from mailchute_console.web.visit import Visit
from mailchute_worker.reading import Reading

_INERT = "default-src 'none'; frame-ancestors 'none'"


def file_response(content: bytes, name: str, content_type: str, *, show: bool = False) -> Response:
    show = show and content_type in SHOWN_IN_BROWSER
    is_active = re.search("html|svg|script|css", content_type)
    headers = {
        "Content-Type": UNKNOWN if is_active else content_type,  # as a header, so that no charset is claimed
        "Content-Disposition": disposition(name, show=show),
        "Content-Security-Policy": "frame-ancestors 'none'" if show else f"{_INERT}; sandbox",  # stops PDF viewers
    }
    return Response(content, headers=headers)


def disposition(name: str, *, show: bool = False) -> str:
    """RFC 6266, section 4.3."""
    name = one_line(name)
    plain = re.sub(r"[^A-Za-z0-9 ._-]", "_", name)
    return f"{'inline' if show else 'attachment'}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


def raw_response(visit: Visit, mail_id: str) -> Response:
    mail = visit.mail(mail_id)
    return file_response(raw_copy(visit.stores.raw, mail).content, f"{mail.id[:SHORT_ID]}.eml", MAIL)


def part_response(visit: Visit, mail_id: str, position: int, *, show: bool = False) -> Response:
    story = visit.story(mail_id)
    part = part_at(story, position)
    return file_response(part_content(visit, story.mail, part), part.name, part.content_type, show=show)


def part_at(story: Story, position: int) -> Part:
    if not 1 <= position <= len(story.parts):
        raise NotFound(f"The mail has no part {position}.")
    return story.parts[position - 1]


def part_content(visit: Visit, mail: Mail, part: Part) -> bytes:
    if part.document_id:
        return content_of(visit.stores.documents, visit.document(part.document_id))
    for file in reading_of(visit, mail).files:
        if file.sha256 == part.sha256 and file.content is not None:
            return file.content
    raise NotFound(f"{part.name} cannot be taken out of the mail. Download the original mail instead.")


def reading_of(visit: Visit, mail: Mail) -> Reading:
    rules = visit.mailboxes.get(mail.mailbox) if mail.mailbox else None
    return visit.processor.read(raw_copy(visit.stores.raw, mail), rules)

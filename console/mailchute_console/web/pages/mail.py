"""The inbox, and the page of one mail."""

from typing import Any

from fastapi import APIRouter, Response

from mailchute.errors import MailchuteError
from mailchute.queries.documents import voided_among
from mailchute.queries.listing import Filter
from mailchute.queries.mail import list_mail, parts_of
from mailchute.records import Mail
from mailchute.vocabulary import Status
from mailchute_console.web import wording
from mailchute_console.web.files import raw_response, reading_of
from mailchute_console.web.listing import MailFilter, one_page
from mailchute_console.web.mail_html import html_response
from mailchute_console.web.visit import ThisVisit, Visit

router = APIRouter()


@router.get("/")
def inbox(visit: ThisVisit, wanted: MailFilter, cursor: str = "") -> Response:
    return visit.page("inbox.html", **mail_list(visit, wanted, cursor))


def mail_list(visit: Visit, wanted: Filter, cursor: str) -> dict[str, Any]:
    mails, older = one_page(visit, list_mail, wanted, cursor)
    with visit.stores.database.read() as connection:
        parts = parts_of(connection, [mail.id for mail in mails])
        voided = voided_among(
            connection, {part.document_id for its in parts.values() for part in its if part.document_id}
        )
    return {"mails": mails, "older": older, "parts": parts, "voided": voided, "mailboxes": visit.all_mailboxes()}


@router.get("/mail/{mail_id}")
def mail(visit: ThisVisit, mail_id: str, view: str = "") -> Response:
    story = visit.story(mail_id)
    mailbox = visit.mailboxes.get(story.mail.mailbox) if story.mail.mailbox else None
    documents, conversions = visit.documents_of(story.parts), visit.conversions_of(story.parts)
    has_html = _has_html(visit, story.mail)
    values = {"mailbox": mailbox, "documents": documents, "conversions": conversions, "has_html": has_html}
    return visit.page("mail.html", story=story, mail=story.mail, as_html=has_html and view != "text", **values)


def _has_html(visit: Visit, mail: Mail) -> bool:
    """The story is still told where the mail cannot be fetched, or where reading it is what failed."""
    try:
        return mail.status is not Status.FAILED and bool(reading_of(visit, mail).html)
    except MailchuteError:
        return False


@router.get("/mail/{mail_id}/html")
def mail_html(visit: ThisVisit, mail_id: str) -> Response:
    return html_response(reading_of(visit, visit.mail(mail_id)))


@router.get("/mail/{mail_id}/raw")
def raw(visit: ThisVisit, mail_id: str) -> Response:
    return raw_response(visit, mail_id)


@router.post("/mail/{mail_id}/replay")
def replay(visit: ThisVisit, mail_id: str) -> Response:
    outcome = visit.replay(mail_id)
    if not (outcome.mail and outcome.changed):
        return visit.done("Replayed under today's rules. Nothing changed.")
    made = wording.counted(len(outcome.new_documents), "new document")
    return visit.done(f"Replayed. The mail is now {outcome.mail.status}, with {made}.")

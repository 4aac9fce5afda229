"""Mail: find it, hand it in, and decide about it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from mailchute.envelope import Envelope
from mailchute.errors import BadInput
from mailchute.queries import mail as queries
from mailchute_console.web.api import shapes
from mailchute_console.web.api.shapes import Input, Json
from mailchute_console.web.files import part_response, raw_response
from mailchute_console.web.listing import PAGE, Cursor, Limit, MailFilter, one_page
from mailchute_console.web.visit import ThisVisit
from mailchute_handler.accept import accept, knowing_repeats, require_mail

router = APIRouter(prefix="/mail", tags=["Mail"])
_RAW_BODY = {"required": True, "content": {"message/rfc822": {"schema": {"type": "string", "format": "binary"}}}}


class Release(Input):
    tag: str | None = Field(default=None, description="File its documents under this tag instead.")


class AllowSender(Input):
    whole_domain: bool = False


@router.get("", response_model=shapes.Page[shapes.Mail])
def list_mail(visit: ThisVisit, wanted: MailFilter, cursor: Cursor = "", limit: Limit = PAGE) -> Json:
    """Newest first."""
    mails, next_cursor = one_page(visit, queries.list_mail, wanted, cursor, limit)
    return shapes.page([mail.as_json() for mail in mails], next_cursor)


def _recipient(visit: ThisVisit, recipient: Annotated[str, Query(description="An address, or ORG/NAME.")]) -> str:
    return visit.mailboxes.address_to_post_to(recipient)


async def _content(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise BadInput("This is a form upload. Send the mail itself as the body, as `curl --data-binary @FILE` does.")
    return await request.body()  # the guard stops it at the size limit


@router.post("", status_code=202, response_model=shapes.Receipt, openapi_extra={"requestBody": _RAW_BODY})
def post_mail(
    visit: ThisVisit,
    address: Annotated[str, Depends(_recipient)],
    content: Annotated[bytes, Depends(_content)],
    sender: Annotated[str, Query(description="The envelope sender.")] = "",
) -> Json:
    """Accepts one raw mail, for a worker to process. Nothing vouches for it, so a whitelist needs DKIM."""
    require_mail(content)
    envelope = Envelope(sender, address)
    receipt = knowing_repeats(visit.stores, accept(visit.stores, content, envelope), envelope)
    return {"id": receipt.mail_id, "duplicate": receipt.duplicate}


@router.get("/{mail_id}", response_model=shapes.Story)
def get_mail(visit: ThisVisit, mail_id: str) -> Json:
    """With its body, parts, copies and history."""
    return visit.story(mail_id).as_json()


@router.get("/{mail_id}/raw", response_class=Response, responses=shapes.BYTES)
def get_raw_mail(visit: ThisVisit, mail_id: str) -> Response:
    """Byte for byte."""
    return raw_response(visit, mail_id)


@router.get("/{mail_id}/parts/{position}/content", response_class=Response, responses=shapes.BYTES)
def get_part_content(visit: ThisVisit, mail_id: str, position: int) -> Response:
    """Of any part, whatever its verdict."""
    return part_response(visit, mail_id, position)


@router.post("/{mail_id}/parts/{position}/promote", response_model=shapes.Document)
def promote_part(visit: ThisVisit, mail_id: str, position: int) -> Json:
    """Makes a document of a skipped, rejected or duplicate part."""
    return visit.shown(visit.decide.promote(mail_id, position))


@router.post("/{mail_id}/release", response_model=shapes.Mail)
def release_mail(visit: ThisVisit, mail_id: str, how: Release | None = None) -> Json:
    """Processes held or discarded mail, whoever sent it."""
    return visit.decide.release(mail_id, how.tag if how else None).as_json()


@router.post("/{mail_id}/discard", response_model=shapes.Mail)
def discard_mail(visit: ThisVisit, mail_id: str) -> Json:
    """Sets held or failed mail aside."""
    return visit.decide.discard(mail_id).as_json()


@router.post("/{mail_id}/allow", response_model=shapes.Page[shapes.Mail])
def allow_sender(visit: ThisVisit, mail_id: str, how: AllowSender | None = None) -> Json:
    """Whitelists a held mail's sender and releases their verified mail. Lists their mail that was held."""
    _, theirs = visit.allow_sender(mail_id, whole_domain=bool(how and how.whole_domain))
    return shapes.page([mail.as_json() for mail in theirs])


@router.post("/{mail_id}/replay", response_model=shapes.Mail)
def replay_mail(visit: ThisVisit, mail_id: str) -> Json:
    """Processes it again under today's rules. Nothing is made twice."""
    visit.replay(mail_id)
    return visit.mail(mail_id).as_json()

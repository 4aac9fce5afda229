"""One file of a mail: its preview, its picture and its bytes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from mailchute.records import Mail, Part
from mailchute_console.web.files import part_at, part_content, part_response
from mailchute_console.web.rendering import go_to
from mailchute_console.web.thumbnails import LARGE, SMALL, Picture, Thumbnails
from mailchute_console.web.visit import ThisVisit, Visit

router = APIRouter(prefix="/mail/{mail_id}/parts/{position}")
Page = Annotated[int, Query(ge=1, le=100_000)]


@router.get("")
def preview(visit: ThisVisit, mail_id: str, position: int, page: Page = 1) -> Response:
    story = visit.story(mail_id)
    part = part_at(story, position)
    return visit.page(
        "part.html",
        mail=story.mail,
        part=part,
        page=page,
        pages=_picture(visit, story.mail, part, page, LARGE).pages,
        document=visit.documents_of([part]).get(part.document_id or ""),
        conversion=visit.conversions_of([part]).get(part.document_id or ""),
    )


@router.get("/picture")
def picture(visit: ThisVisit, mail_id: str, position: int, page: Page = 1, large: bool = False) -> Response:
    story = visit.story(mail_id)
    if jpeg := _picture(visit, story.mail, part_at(story, position), page, LARGE if large else SMALL).jpeg:
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})
    return go_to(visit.request, "/static/no-preview.svg")


@router.get("/content")
def content(visit: ThisVisit, mail_id: str, position: int, show: bool = False) -> Response:
    return part_response(visit, mail_id, position, show=show)


@router.post("/promote")
def promote(visit: ThisVisit, mail_id: str, position: int) -> Response:
    return visit.done(f"{visit.decide.promote(mail_id, position).name} is now a document.")


def _picture(visit: Visit, mail: Mail, part: Part, page: int, pixels: int) -> Picture:
    thumbnails: Thumbnails = visit.request.app.state.thumbnails
    return thumbnails.of(mail.org, part, partial(part_content, visit, mail, part), page, pixels)

"""Documents, as a feed for integrators to follow."""

import re

from fastapi import APIRouter, Response
from pydantic import Field

from mailchute.errors import BadInput, NotFound
from mailchute.queries.conversions import get_conversion
from mailchute.queries.documents import content_of, document_feed
from mailchute_console.web.api import shapes
from mailchute_console.web.api.shapes import Input, Json
from mailchute_console.web.files import file_response
from mailchute_console.web.listing import BAD_CURSOR, PAGE, Cursor, DocumentFilter, Limit
from mailchute_console.web.visit import ThisVisit

router = APIRouter(prefix="/documents", tags=["Documents"])


class Void(Input):
    reason: str = Field(default="", max_length=500, description="Why, for the mail's history.")


@router.get("", response_model=shapes.Feed[shapes.Document])
def list_documents(visit: ThisVisit, wanted: DocumentFilter, cursor: Cursor = "", limit: Limit = PAGE) -> Json:
    """Oldest first. Following `next_cursor` gives each document once, also one that was committed late.

    Voided documents are left out.
    """
    if not re.fullmatch("[0-9]{0,18}", cursor):
        raise BadInput(BAD_CURSOR)
    found = document_feed(visit.stores.database, wanted, limit + 1, int(cursor or 0))
    passed = found[:limit]
    items = [visit.shown(document) for document in passed if document.voided_at is None]
    next_cursor = str(passed[-1].feed_number) if passed else cursor or "0"
    return shapes.page(items, next_cursor) | {"has_more": len(found) > limit}


@router.get("/{document_id}", response_model=shapes.Document)
def get_document(visit: ThisVisit, document_id: str) -> Json:
    """Also one that was voided."""
    return visit.shown(visit.document(document_id))


@router.get("/{document_id}/content", response_class=Response, responses=shapes.BYTES)
def get_document_content(visit: ThisVisit, document_id: str) -> Response:
    """The file itself."""
    document = visit.document(document_id)
    return file_response(content_of(visit.stores.documents, document), document.name, document.content_type)


@router.get("/{document_id}/conversion", response_model=shapes.Conversion)
def get_document_conversion(visit: ThisVisit, document_id: str) -> Json:
    """The `markdown` or `rows` that were read from it, or a `parseError`. 404 until it is converted."""
    with visit.stores.database.read() as connection:
        if conversion := get_conversion(connection, document_id, visit.org):
            return conversion.as_json()
    raise NotFound("The document is not converted yet. Ask again later.")


@router.post("/{document_id}/void", response_model=shapes.Document)
def void_document(visit: ThisVisit, document_id: str, why: Void | None = None) -> Json:
    """Withdraws a wrong document. A replay does not bring it back."""
    return visit.shown(visit.decide.void(document_id, why.reason if why else ""))

"""The list of documents: find, void, and download as a ZIP."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from mailchute.errors import BadInput, NotFound
from mailchute.queries.documents import content_of, list_documents
from mailchute.queries.listing import every
from mailchute_console.web.archive import MOST_DOCUMENTS, zip_response
from mailchute_console.web.files import file_response
from mailchute_console.web.listing import DocumentFilter, one_page
from mailchute_console.web.rendering import go_to
from mailchute_console.web.visit import ThisVisit

router = APIRouter()


@router.get("/documents")
def documents(visit: ThisVisit, wanted: DocumentFilter, cursor: str = "", voided: bool = False) -> Response:
    found, older = one_page(visit, partial(list_documents, voided=voided), wanted, cursor)
    return visit.page("documents.html", documents=found, older=older, voided=voided, mailboxes=visit.all_mailboxes())


@router.get("/documents.zip")
def download(
    visit: ThisVisit, wanted: DocumentFilter, document: Annotated[list[str] | None, Query()] = None
) -> Response:
    """Those that are ticked, else all that match."""
    if document:
        chosen = [visit.document(each) for each in dict.fromkeys(document)]
    else:
        chosen = list(every(visit.stores.database, list_documents, wanted, MOST_DOCUMENTS + 1))
    try:
        return zip_response(visit.stores, chosen)
    except BadInput as error:
        return visit.done(str(error), is_problem=True)


@router.get("/documents/{document_id}")
def preview(visit: ThisVisit, document_id: str) -> Response:
    document = visit.document(document_id)
    for part in visit.story(document.mail_id).parts:
        if part.document_id == document.id:
            return go_to(visit.request, f"/mail/{part.mail_id}/parts/{part.position}")
    raise NotFound(f"The mail no longer lists {document.name}.")


@router.get("/documents/{document_id}/content")
def content(visit: ThisVisit, document_id: str) -> Response:
    document = visit.document(document_id)
    return file_response(content_of(visit.stores.documents, document), document.name, document.content_type)


@router.post("/documents/{document_id}/void")
def void(visit: ThisVisit, document_id: str, reason: Annotated[str, Form(max_length=500)] = "") -> Response:
    return visit.done(f"Voided {visit.decide.void(document_id, reason).name}.")

"""Puts pages, API and health checks together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from mailchute.errors import BadInput
from mailchute.stores import Stores
from mailchute_console.web import failures
from mailchute_console.web.api import documents, handoff, mail, mailboxes, shapes
from mailchute_console.web.guard import API, Guard
from mailchute_console.web.pages import access, attention, overview, parts, sign_in
from mailchute_console.web.pages import documents as document_pages
from mailchute_console.web.pages import handoff as handoff_pages
from mailchute_console.web.pages import mail as mail_pages
from mailchute_console.web.pages import mailboxes as mailbox_pages
from mailchute_console.web.rendering import page_templates
from mailchute_console.web.thumbnails import Thumbnails
from mailchute_worker.processing import Processor

PAGES = sign_in, mail_pages, parts, attention, document_pages, mailbox_pages, handoff_pages, overview, access
_health = APIRouter(default_response_class=PlainTextResponse)


def create_app(stores: Stores) -> FastAPI:
    app = FastAPI(
        title="mailchute",
        summary="Supplier mail and the documents in it.",
        version=version("mailchute"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # these two load scripts from elsewhere
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.processor, app.state.thumbnails, app.state.templates = Processor(stores), Thumbnails(), page_templates()
    bearer = Depends(HTTPBearer(auto_error=False))  # only documents what the guard enforces
    for router in documents.router, mail.router, mailboxes.router, *handoff.routers:
        app.include_router(
            router, prefix=API, dependencies=[bearer, Depends(_known_parameters)], responses=shapes.FAILURES
        )
    for router in _health, *(page.router for page in PAGES):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in failures.EXPECTED:
        app.add_exception_handler(kind, failures.answer)
    app.add_middleware(Guard, stores=stores)
    return app


async def _known_parameters(request: Request) -> None:
    """A misspelt filter would otherwise give everything."""
    if not request.query_params:
        return
    operations = (each for path in request.app.openapi()["paths"].values() for each in path.values())
    operation = next(each for each in operations if each["operationId"] == request.scope["route"].name)
    known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    if unknown := [name for name in request.query_params if name not in known]:
        raise BadInput(f"Unknown query parameter {unknown[0][:100]!r}. This route takes {', '.join(known) or 'none'}.")


@_health.get("/live")
async def live() -> str:
    return "ok\n"


@_health.get("/ready")
def ready(request: Request) -> str:
    stores: Stores = request.app.state.processor.stores
    for check in stores.database.check, stores.raw.objects.check, stores.documents.check:
        check()
    return "ok\n"

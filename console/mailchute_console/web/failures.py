"""Turns every error into an answer: JSON for programs, a page or a message for people, and never a traceback."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mailchute.access.model import Forbidden
from mailchute.errors import BadInput, MailchuteError, NotFound, Unavailable
from mailchute.logs import log
from mailchute.text import storable
from mailchute_console.web import cookies
from mailchute_console.web.rendering import back, render
from mailchute_console.web.wording import without_commands
from mailchute_worker.handoff.leasing import LeaseLost

EXPECTED = MailchuteError, HTTPException, RequestValidationError, ClientDisconnect
_STATUS = {LeaseLost: 409, BadInput: 400, Forbidden: 403, NotFound: 404}


def answer(request: Request, error: Exception) -> Response:
    status, message = _explained(error)
    path, message = request.scope["path"], storable(message)
    if path == "/ready":
        response: Response = PlainTextResponse(message + "\n", status)
    elif path.startswith("/api/"):
        code = HTTPStatus(status).phrase.lower().replace(" ", "_") if status != 413 else "too_large"
        response = JSONResponse({"error": code, "message": message}, status)
    else:
        response = _for_people(request, status, without_commands(message))
    response.headers.update(getattr(error, "headers", None) or {})
    if status == 503:
        response.headers["Retry-After"] = "10"
    return response


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case Unavailable():  # its cause may name hosts and folders
            log.error("request failed", error=str(error))
            service = "The data folder" if "/" in error.service else error.service
            return 503, f"{service} is unavailable. Nothing is lost; try again in a moment."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            field = next((part for part in first["loc"][1:] if isinstance(part, str)), first["loc"][0])
            hint = " Send a JSON object, with Content-Type: application/json." if field == "body" else ""
            return 400, f"Bad {field}: {first['msg'].removeprefix('Value error, ')}.{hint}"
        case ClientDisconnect():
            return 400, "The request ended early."
    for kind, status in _STATUS.items():
        if isinstance(error, kind):
            return status, str(error)
    log.error("request failed", exc_info=error)
    return 500, "Something went wrong on our side. The server's log has the cause."


def _for_people(request: Request, status: int, message: str) -> Response:
    if status == 400 and request.method == "POST":
        return back(request, message, is_problem=True)
    if status != 401:
        return render(request, "failure.html", status, message=message)
    response = render(request, "sign_in.html", status)
    is_a_visit = request.headers.get("sec-fetch-dest", "document") == "document" and "x-refresh" not in request.headers
    if request.method == "GET" and is_a_visit and request.url.path != "/favicon.ico":
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
        cookies.remember(request, response, cookies.RETURN_TO, wanted, 86400)
    return response

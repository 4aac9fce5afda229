"""Stands before every route, and before any body is read: what is not listed as open needs a token or a session."""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailchute.access.credentials import recognise
from mailchute.access.model import Credential, Forbidden, Kind
from mailchute.stores import Stores
from mailchute.text import byte_size
from mailchute_console.web import failures
from mailchute_console.web.cookies import SESSION

API = "/api/v1"
_LARGEST_FORM = 1 << 20
_USUAL_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, stores: Stores) -> None:
        self._app, self._stores = app, stores

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, has_answered = Request(scope), False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                _add_usual_headers(scope["path"], MutableHeaders(scope=message))
            await send(message)

        try:
            await self._admit(request)
            await self._app(scope, self._bounded(request, receive), send_with_headers)
        except Exception as error:
            response = failures.answer(request, error)
            if has_answered:
                raise  # breaks the connection, so that half a download does not pass for a whole one
            await response(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        path, changes = request.scope["path"], request.method not in ("GET", "HEAD")
        holder = None
        if path not in ("/live", "/ready") and not path.startswith(("/static/", "/sign-in/")):
            holder = request.state.holder = await run_in_threadpool(self._holder, request)
            holder.require(holder.may_decide or not changes or path == "/sign-out")
        if changes and not (holder and holder.kind is Kind.TOKEN) and self._is_from_another_site(request):
            raise Forbidden("This form was sent from another site. Open the page here and try again.")

    def _holder(self, request: Request) -> Credential:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        kind, secret = (Kind.TOKEN, token.strip()) if is_bearer else (Kind.SESSION, request.cookies.get(SESSION))
        if not secret or (holder := recognise(self._stores.database, kind, secret)) is None:
            problem = "The token is unknown or revoked." if is_bearer else "Send `Authorization: Bearer TOKEN`."
            raise HTTPException(401, f"{problem} `mailchute token create` makes one.", {"WWW-Authenticate": "Bearer"})
        return holder

    def _is_from_another_site(self, request: Request) -> bool:
        """Browsers set these headers and no page can. Over plain HTTP they send Origin alone."""
        if site := request.headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        ours = {request.headers.get("host"), urlsplit(self._stores.settings.web_url).netloc}
        return request.headers.get("origin", "").partition("://")[2] not in ours - {""}

    def _bounded(self, request: Request, receive: Receive) -> Receive:
        is_mail = request.scope["path"] == f"{API}/mail"
        limit, read = self._stores.settings.max_mail_bytes if is_mail else _LARGEST_FORM, 0
        too_large = HTTPException(413, f"The request is over the limit of {byte_size(limit)}.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large

        async def counting() -> Message:
            nonlocal read
            message = await receive()
            if (read := read + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        return counting


def _add_usual_headers(path: str, headers: MutableHeaders) -> None:
    if path.startswith("/static/"):
        headers["Cache-Control"] = "max-age=86400"  # their URLs change with their content
    for name, value in _USUAL_HEADERS.items():
        headers.setdefault(name, value)

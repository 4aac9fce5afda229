"""Signing in and out. Opening a link changes nothing, since mail scanners open links too; its button signs in."""

from fastapi import APIRouter, Request, Response

from mailchute.access import credentials
from mailchute.access.model import Kind
from mailchute_console.web import cookies
from mailchute_console.web.rendering import go_to, render
from mailchute_console.web.visit import ThisVisit

router = APIRouter()


@router.get("/sign-in/{secret}")
def welcome(request: Request, secret: str) -> Response:
    link = credentials.recognise(request.app.state.processor.stores.database, Kind.LINK, secret)
    return render(request, "sign_in.html", link=link) if link else _link_is_spent(request)


@router.post("/sign-in/{secret}")
def sign_in(request: Request, secret: str) -> Response:
    if (session := credentials.sign_in(request.app.state.processor.stores.database, secret)) is None:
        return _link_is_spent(request)
    response = go_to(request, cookies.recall(request, cookies.RETURN_TO))
    cookies.remember(request, response, cookies.SESSION, session.secret, credentials.SESSION_LIFE.total_seconds())
    response.delete_cookie(cookies.RETURN_TO)
    return response


@router.post("/sign-out")
def sign_out(visit: ThisVisit) -> Response:
    if visit.holder.kind is Kind.SESSION:
        credentials.revoke(visit.stores.database, visit.holder.id)
    response = go_to(visit.request, "/", "You are signed out.")
    response.delete_cookie(cookies.SESSION)
    return response


def _link_is_spent(request: Request) -> Response:
    """People bookmark their link, so it still leads in for whoever is signed in."""
    database = request.app.state.processor.stores.database
    if credentials.recognise(database, Kind.SESSION, cookies.recall(request, cookies.SESSION)):
        return go_to(request, "/")
    return render(request, "sign_in.html", 401, is_spent=True)

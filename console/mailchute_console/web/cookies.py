"""The three cookies. None can be read by a script."""

from urllib.parse import quote, unquote

from fastapi import Request, Response

SESSION = "mailchute_session"
RETURN_TO = "mailchute_return_to"  # the page that someone asked for before signing in
MESSAGE = "mailchute_message"  # what a form did, shown once on the next page


def remember(request: Request, response: Response, name: str, value: str, seconds: float) -> None:
    is_https = request.app.state.processor.stores.settings.web_url.startswith("https:") or request.url.scheme == "https"
    # Lax, not Strict: a link in a notice comes from another site.
    response.set_cookie(
        name, quote(value, safe="")[:3800], int(seconds), httponly=True, samesite="lax", secure=is_https
    )


def recall(request: Request, name: str) -> str:
    return unquote(request.cookies.get(name, ""))

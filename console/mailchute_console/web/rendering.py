"""Renders pages. Every value is escaped, and no template marks one as safe."""

import re
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from mailchute import clock
from mailchute.text import one_line
from mailchute_console.web import cookies, wording
from mailchute_console.web.thumbnails import SHOWN_IN_BROWSER, can_picture


def page_templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("mailchute_console.web"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    static = b"".join(path.read_bytes() for path in sorted(Path(__file__).with_name("static").iterdir()))
    templates.globals |= {"words": wording, "static_version": zlib.crc32(static), "can_picture": can_picture}
    templates.globals["opens"] = SHOWN_IN_BROWSER.__contains__
    templates.filters |= {"stamp": clock.stamp, "line": one_line, "twice": lambda value: (value, value)}
    return templates


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    def url_with(**changes: object) -> str:
        query = {name: value for name, value in {**request.query_params, "cursor": None, **changes}.items() if value}
        return f"{request.url.path}?{urlencode(query)}".removesuffix("?")

    message = "" if "x-refresh" in request.headers else cookies.recall(request, cookies.MESSAGE)
    usual = {"me": getattr(request.state, "holder", None), "waiting": 0, "status_code": status, "url_with": url_with}
    usual |= {"path": request.url.path, "asked": request.query_params}
    usual |= {"notice": message[1:], "is_problem": message.startswith("!")}
    response = HTMLResponse(request.app.state.templates.get_template(template).render(usual | values), status)
    if message:
        response.delete_cookie(cookies.MESSAGE)
    return response


def go_to(request: Request, path: str, message: str = "", *, is_problem: bool = False) -> Response:
    """Only ever to a page of ours."""
    response = RedirectResponse(path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/", 303)
    if message:
        cookies.remember(request, response, cookies.MESSAGE, ("!" if is_problem else ".") + message, 60)
    return response


def back(request: Request, message: str, *, is_problem: bool = False) -> Response:
    """To the page that the form was on."""
    came_from = urlsplit(request.headers.get("referer", "/"))
    return go_to(request, f"{came_from.path}?{came_from.query}".removesuffix("?"), message, is_problem=is_problem)

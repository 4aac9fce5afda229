"""Where an administrator lets people and programs in, and the API's reference."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Response

from mailchute.access import credentials
from mailchute.access.model import Role
from mailchute_console.web.rendering import go_to
from mailchute_console.web.visit import ThisVisit, Visit


async def _only_administrators(visit: ThisVisit) -> Visit:
    visit.holder.require(visit.holder.may_let_in)
    return visit


router = APIRouter()
Admin = Annotated[Visit, Depends(_only_administrators)]
Text = Annotated[str, Form()]


@router.get("/access")
def access(visit: Admin) -> Response:
    return _page(visit)


@router.post("/access/links")
def invite(visit: Admin, role: Annotated[Role, Form()], name: Text = "", org: Text = "") -> Response:
    link = credentials.create_link(visit.stores.database, name, visit.holder.within(org), role, by=visit.holder.actor)
    return _page(visit, made=link.credential, secret=credentials.link_url(visit.stores.settings, link))


@router.post("/access/tokens")
def new_token(visit: Admin, name: Text = "", org: Text = "", read_only: Annotated[bool, Form()] = False) -> Response:
    database, holder = visit.stores.database, visit.holder
    token = credentials.create_token(database, name, holder.within(org), read_only=read_only, by=holder.actor)
    return _page(visit, made=token.credential, secret=token.secret)


@router.post("/access/{credential_id}/revoke")
def revoke(visit: Admin, credential_id: str) -> Response:
    revoked = credentials.revoke(visit.stores.database, credential_id, visit.org)
    return go_to(visit.request, "/access", f"That access for {revoked.name} has ended.")


@router.get("/reference")
def reference(visit: ThisVisit) -> Response:
    document, groups = visit.request.app.openapi(), dict[str, list[tuple[str, str, Any]]]()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append((method.upper(), path, operation))
    schemas = document["components"]["schemas"]
    return visit.page("reference.html", groups=groups, schemas=schemas, web_url=visit.stores.settings.web_url)


def _page(visit: Visit, **values: Any) -> Response:
    with visit.stores.database.read() as connection:
        listed = credentials.list_credentials(connection, visit.org)
    return visit.page("access.html", listed=listed, orgs=sorted({box.org for box in visit.all_mailboxes()}), **values)

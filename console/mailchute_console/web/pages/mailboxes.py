"""Mailboxes: the list, a new one, and the settings of each. A refused form comes back as it was typed."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response
from starlette.datastructures import FormData

from mailchute.errors import BadInput
from mailchute.file_types import FILE_TYPES
from mailchute.mailboxes.editing import GRACE_DAYS, whitelist_changes
from mailchute.mailboxes.model import Mailbox, State
from mailchute.settings.model import LOCAL_DOMAIN
from mailchute_console.web.pages.handoff import handoff_of
from mailchute_console.web.pages.mailbox_form import rules_from, slug, text
from mailchute_console.web.rendering import go_to
from mailchute_console.web.visit import MailboxName, ThisVisit, Visit
from mailchute_console.web.wording import without_commands

router = APIRouter(prefix="/mailboxes")
_STATES = {
    State.ACTIVE: "The mailbox takes mail again.",
    State.PAUSED: "Paused. Senders' servers keep their mail and try again, usually for a few days.",
    State.DISABLED: "Disabled. Senders are told that the address does not exist.",
}


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0)


Typed = Annotated[FormData, Depends(_form)]


@router.get("")
def mailboxes(visit: ThisVisit) -> Response:
    return visit.page("mailboxes.html", mailboxes=visit.all_mailboxes())


@router.get("/new")
def new(visit: ThisVisit) -> Response:
    visit.holder.require(visit.holder.may_administer)
    return _new_page(visit, 200, typed={})


@router.post("/new")
def create(visit: ThisVisit, form: Typed) -> Response:
    name = f"{visit.org or slug(text(form, 'org'))}/{slug(text(form, 'name'))}"
    rules = {"output": form.get("output", "documents"), "address_whitelist": text(form, "whitelist")}
    try:
        made = visit.mailboxes.create(name, rules)
    except BadInput as error:
        return _new_page(visit, 400, **_refused(form, error))
    return go_to(visit.request, f"/mailboxes/{made.name}", "The mailbox is ready. Give its address to your suppliers.")


@router.get("/{org}/{name}")
def mailbox(visit: ThisVisit, full_name: MailboxName) -> Response:
    return _mailbox_page(visit, full_name, 200, typed={})


@router.post("/{org}/{name}/state")
def set_state(visit: ThisVisit, full_name: MailboxName, state: Annotated[State, Form()]) -> Response:
    visit.mailboxes.change(full_name, lambda _: {"state": state})
    return visit.done(_STATES[state])


@router.post("/{org}/{name}/whitelist")
def edit_whitelist(visit: ThisVisit, full_name: MailboxName, form: Typed) -> Response:
    add, remove = ([text(form, field)] if field in form else [] for field in ("add", "remove"))

    def edit() -> Mailbox:
        anyone = "allow_anyone" in form
        return visit.mailboxes.change(full_name, lambda now: whitelist_changes(now, add, remove), allow_anyone=anyone)

    return _saved(visit, full_name, form, edit, "The whitelist is saved.")


@router.post("/{org}/{name}/rules")
def set_rules(visit: ThisVisit, full_name: MailboxName, form: Typed) -> Response:
    def edit() -> Mailbox:
        return visit.mailboxes.change(full_name, lambda now: rules_from(form, now))

    return _saved(visit, full_name, form, edit, "Saved. The settings hold for new mail, and for mail that you replay.")


@router.post("/{org}/{name}/rename")
def rename(visit: ThisVisit, full_name: MailboxName, form: Typed) -> Response:
    def edit() -> Mailbox:
        days = 0 if "cut_off" in form else GRACE_DAYS
        return visit.mailboxes.rename(full_name, slug(text(form, "new_name")), None, days)

    return _saved(visit, full_name, form, edit, "The mailbox has a new address. Tell your suppliers.")


def _saved(visit: Visit, name: str, form: FormData, edit: Callable[[], Mailbox], message: str) -> Response:
    try:
        return go_to(visit.request, f"/mailboxes/{edit().name}", message)
    except BadInput as error:
        return _mailbox_page(visit, name, 400, **_refused(form, error))


def _refused(form: FormData, error: BadInput) -> dict[str, Any]:
    return {"typed": form, "notice": without_commands(str(error)), "is_problem": True}


def _new_page(visit: Visit, status: int, **values: Any) -> Response:
    return visit.page("new_mailbox.html", status, orgs=sorted({box.org for box in visit.all_mailboxes()}), **values)


def _mailbox_page(visit: Visit, name: str, status: int, **values: Any) -> Response:
    box = visit.mailboxes.get(name)
    values |= {"file_types": FILE_TYPES, "grace_days": GRACE_DAYS, "is_local": box.address.endswith(f"@{LOCAL_DOMAIN}")}
    return visit.page("mailbox.html", status, box=box, **handoff_of(visit, box), **values)

"""Mail that needs a person, and what they decide about one mail or several."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from mailchute.errors import BadInput
from mailchute.queries.status import attention
from mailchute.records import Mail
from mailchute.vocabulary import Status
from mailchute_console.web.listing import MailFilter
from mailchute_console.web.pages.mail import mail_list
from mailchute_console.web.visit import ThisVisit, Visit
from mailchute_console.web.wording import counted, without_commands

router = APIRouter()
Decision = Literal["release", "discard", "allow", "allow-domain"]


@router.get("/attention")
def needs_attention(visit: ThisVisit, wanted: MailFilter, cursor: str = "") -> Response:
    with visit.stores.database.read() as connection:
        counts = attention(connection, visit.org)
    listed = mail_list(visit, replace(wanted, needs_attention=True), cursor)
    return visit.page("attention.html", counts=counts, **listed)


@router.post("/decide")
def decide(
    visit: ThisVisit,
    decision: Annotated[Decision, Form()],
    mail: Annotated[list[str] | None, Form()] = None,
    tag: Annotated[str | None, Form()] = None,
) -> Response:
    if not mail:
        raise BadInput("Tick at least one mail first.")
    chosen = [visit.mail(mail_id) for mail_id in dict.fromkeys(mail)]
    refusals = [why for each in chosen if (why := _refusal(_deed(visit, decision, tag), each))]
    if len(refusals) == len(chosen):
        raise BadInput(refusals[0])
    after = [(each, visit.mail(each.id)) for each in chosen]
    left = f" {counted(len(refusals), 'mail')} stayed as before. {refusals[0]}" if refusals else ""
    return visit.done(_summary(decision, after) + left, is_problem=bool(refusals))


def _deed(visit: Visit, decision: Decision, tag: str | None) -> Callable[[Mail], object]:
    def allow(mail: Mail) -> None:
        if mail.status is Status.HELD and visit.mail(mail.id).status is not Status.HELD:
            return  # it went through with an earlier mail of the same sender
        visit.decide.allow_sender(mail.id, whole_domain=decision == "allow-domain")

    if decision == "release":
        return lambda mail: visit.decide.release(mail.id, tag or None)
    return (lambda mail: visit.decide.discard(mail.id)) if decision == "discard" else allow


def _refusal(deed: Callable[[Mail], object], mail: Mail) -> str | None:
    """One mail that cannot be decided does not stop the others."""
    try:
        deed(mail)
    except BadInput as error:
        return without_commands(str(error)).replace(f"Mail {mail.id}", f"“{mail.subject[:60]}”")
    return None


def _summary(decision: Decision, mails: list[tuple[Mail, Mail]]) -> str:
    changed = [after for before, after in mails if after.status is not before.status]
    if decision == "discard":
        return f"Discarded {counted(len(changed), 'mail')}. Discarded mail is kept, and can still be released."
    documents = counted(sum(mail.document_count for mail in changed), "document")
    released = f"Released {counted(len(changed), 'mail')}, with {documents}."
    if decision == "release":
        return released
    if held := [after for _, after in mails if after.status is Status.HELD]:
        released = f"{released if changed else ''} {counted(len(held), 'mail')} still held: {held[0].detail}"
    return f"The whitelist is updated. {released}"

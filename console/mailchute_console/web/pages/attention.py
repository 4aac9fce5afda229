"""Mail that needs a person, and what they decide about one mail or several."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from mailchute.errors import BadInput
from mailchute.queries.status import attention
from mailchute.records import Mail
from mailchute.vocabulary import Status
from mailchute_console.web.listing import MailFilter
from mailchute_console.web.pages.mail import mail_list
from mailchute_console.web.visit import ThisVisit, Visit
from mailchute_console.web.wording import counted, is_verified, lacks_tag, without_commands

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
    reviewed: Annotated[bool, Form()] = False,
) -> Response:
    if not mail:
        raise BadInput("Tick at least one mail first.")
    chosen = [visit.mail(mail_id) for mail_id in dict.fromkeys(mail)]
    deed = _Deed(visit, decision, tag or None, reviewed)
    refused = {each.id: why for each in chosen if (why := deed.refusal(each))}
    refusals = list(refused.values())
    left = f"{counted(len(refusals), 'mail')} stayed as before. {_some(refusals, ' ')}" if refusals else ""
    if len(refusals) == len(chosen):
        raise BadInput(left if chosen[1:] else refusals[0])
    after = [(each, visit.mail(each.id)) for each in chosen if each.id not in refused]
    return visit.done(f"{_summary(decision, after, deed.entries)} {left}".strip(), is_problem=bool(refusals))


@dataclass
class _Deed:
    visit: Visit
    decision: Decision
    tag: str | None
    reviewed: bool  # on the mail's own page, which shows what speaks against it
    entries: list[str] = field(default_factory=list)  # those it has added to a whitelist

    def refusal(self, mail: Mail) -> str | None:
        """One mail that cannot be decided does not stop the others."""
        try:
            self._do(mail)
        except BadInput as error:
            return without_commands(str(error)).replace(f"Mail {mail.id}", f"“{mail.subject[:60]}”")
        return None

    def _do(self, mail: Mail) -> None:
        if self.decision == "discard":
            self.visit.decide.discard(mail.id)
            return
        if mail.status is Status.HELD and self.visit.mail(mail.id).status is not Status.HELD:
            return  # it went through with an earlier mail of the same sender
        self._require_review(mail)
        if self.decision == "release":
            self.visit.decide.release(mail.id, self.tag)
        else:
            self.entries.append(self.visit.allow_sender(mail.id, whole_domain=self.decision == "allow-domain")[0])

    def _require_review(self, mail: Mail) -> None:
        if mail.status not in (Status.HELD, Status.DISCARDED) or mail.mailbox is None:
            return  # the decision itself refuses it
        if self.decision == "release" and not self.tag and lacks_tag(mail, [self.visit.mailboxes.get(mail.mailbox)]):
            raise BadInput(f"Mail {mail.id} was sent to an unknown tag: open it and choose one.")
        if not (self.reviewed or is_verified(mail)):
            raise BadInput(f"Mail {mail.id} is not verified and may be forged: open it to review it.")


def _some(texts: list[str], between: str = ", ") -> str:
    """A message has to fit into a cookie."""
    texts = list(dict.fromkeys(texts))
    return between.join(texts[:3]) + (f" (and {len(texts) - 3} more)" if texts[3:] else "")


def _summary(decision: Decision, mails: list[tuple[Mail, Mail]], entries: list[str]) -> str:
    changed = [after for before, after in mails if after.status is not before.status]
    if decision == "discard":
        return f"Discarded {counted(len(changed), 'mail')}. Discarded mail is kept, and can still be released."
    documents = counted(sum(mail.document_count for mail in changed), "document")
    released = f"Released {counted(len(changed), 'mail')}, with {documents}."
    if decision == "release":
        return released
    if held := [after for _, after in mails if after.status is Status.HELD]:
        released = f"{released if changed else ''} {counted(len(held), 'mail')} still held: {held[0].detail}"
    return f"The whitelist now lets in {_some(entries)}. {released}"

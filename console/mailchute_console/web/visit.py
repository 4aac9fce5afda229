"""What a route needs for one request. All that it hands out is confined to the caller's organization."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from mailchute.access.mailboxes import Mailboxes
from mailchute.access.model import Credential
from mailchute.mailboxes.directory import list_mailboxes
from mailchute.mailboxes.model import Mailbox
from mailchute.queries.conversions import StoredConversion, conversions_of
from mailchute.queries.documents import documents_by_id, get_document
from mailchute.queries.listing import Filter
from mailchute.queries.mail import Story, get_mail, get_story
from mailchute.queries.overview import count_mail
from mailchute.records import Document, Mail, Part
from mailchute_console.web.rendering import back, render
from mailchute_worker.operations.decisions import Decisions
from mailchute_worker.operations.replay import replay_mail
from mailchute_worker.processing import Outcome, Processor

_MOST_COUNTED = 1000


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.holder: Credential = request.state.holder
        self.processor: Processor = request.app.state.processor
        self.org, self.stores = self.holder.org, self.processor.stores
        self.mailboxes = Mailboxes(self.stores, self.holder)
        self.decide = Decisions(self.processor, self.holder.actor, self.org)

    def mail(self, mail_id: str) -> Mail:
        with self.stores.database.read() as connection:
            return get_mail(connection, mail_id, self.org)

    def story(self, mail_id: str) -> Story:
        with self.stores.database.read() as connection:
            return get_story(connection, mail_id, self.org)

    def document(self, document_id: str) -> Document:
        with self.stores.database.read() as connection:
            return get_document(connection, document_id, self.org)

    def shown(self, document: Document) -> dict[str, Any]:
        """Where documents lie in a folder, its path is not the caller's business."""
        return document.as_json("") | {"bucket": self.stores.settings.s3_document_bucket}

    def documents_of(self, parts: list[Part]) -> dict[str, Document]:
        with self.stores.database.read() as connection:
            return documents_by_id(connection, [part.document_id for part in parts if part.document_id])

    def conversions_of(self, parts: list[Part]) -> dict[str, StoredConversion]:
        with self.stores.database.read() as connection:
            return conversions_of(connection, [part.document_id for part in parts if part.document_id])

    def replay(self, mail_id: str) -> Outcome:
        return replay_mail(self.processor, mail_id, self.holder.actor, self.org)

    def allow_sender(self, mail_id: str, *, whole_domain: bool) -> tuple[str, list[Mail]]:
        """A domain may be a public provider's, and only an administrator can take an entry back."""
        self.holder.require(self.holder.may_administer or not whole_domain)
        return self.decide.allow_sender(mail_id, whole_domain=whole_domain)

    def all_mailboxes(self) -> list[Mailbox]:
        with self.stores.database.read() as connection:
            return list_mailboxes(connection, self.org)

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        with self.stores.database.read() as connection:
            waiting = count_mail(connection, Filter(org=self.org, needs_attention=True), _MOST_COUNTED)
        return render(self.request, template, status, waiting=waiting, **values)

    def done(self, message: str, *, is_problem: bool = False) -> Response:
        return back(self.request, message, is_problem=is_problem)


async def _visit(request: Request) -> Visit:
    return Visit(request)


async def _mailbox_name(org: str, name: str) -> str:
    return f"{org}/{name}"


ThisVisit = Annotated[Visit, Depends(_visit)]
MailboxName = Annotated[str, Depends(_mailbox_name)]

"""What people decide about a mail. Each decision is a note in the raw store first, so that a replay keeps it."""

from typing import Any

from sqlalchemy import select

from mailchute.errors import BadInput
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.mailboxes.editing import change_mailbox, whitelist_changes
from mailchute.mailboxes.model import Mailbox
from mailchute.mailboxes.whitelist import matching_entries, parse_entries
from mailchute.notes import Action, Note
from mailchute.queries.documents import get_document
from mailchute.queries.listing import Filter, every
from mailchute.queries.mail import get_mail, list_mail, parts_of, raw_copy
from mailchute.records import Document, Mail, Part
from mailchute.tables.mail import documents
from mailchute.text import one_line
from mailchute.vocabulary import Output, Reason, Status, Verdict
from mailchute_worker.processing import Cause, Occasion, Processor
from mailchute_worker.processing.part_verdicts import document_id


class Decisions:
    """Those of one person, who sees one organization or, with None, all. Ids may be short."""

    def __init__(self, processor: Processor, actor: str, org: str | None = None) -> None:
        self._processor, self._stores, self._actor, self._org = processor, processor.stores, one_line(actor), org

    def release(self, mail_id: str, tag: str | None = None) -> Mail:
        mail = self._mail(mail_id, "released", Status.HELD, Status.DISCARDED)
        mailbox = self._mailbox_of(mail)
        if tag is not None and tag.lower() not in mailbox.tags:
            raise BadInput(f"The tag {tag!r} is not one of {', '.join(mailbox.tags)}.")
        # A tag that is not enabled stays only if it is the reason that the person saw.
        own = mail.tag if mail.tag in mailbox.tags or mail.reason is Reason.TAG_NOT_ENABLED else mailbox.tags[0]
        return self._decide(mail, Action.RELEASED, {"key": mail.raw_key, "tag": tag.lower() if tag else own})

    def discard(self, mail_id: str) -> Mail:
        mail = self._mail(mail_id, "discarded", *Status)
        if not mail.needs_attention:
            raise BadInput(f"Mail {mail_id} is {mail.status}. Only held, failed or empty mail can be discarded.")
        return self._decide(mail, Action.DISCARDED, {})

    def allow_sender(self, mail_id: str, *, whole_domain: bool = False) -> tuple[str, list[Mail]]:
        """Whitelists the author of a held mail. Gives the entry, and their held mail as it now stands.

        Only mail that is verified goes through; the rest may be forged.
        """
        mail = self._mail(mail_id, "the reason to whitelist a sender", Status.HELD)
        mailbox = self._mailbox_of(mail)
        if not mailbox.whitelist:
            raise BadInput(f"{mailbox.name} has no whitelist, and a first entry would shut out all other senders.")
        if mail.reason is Reason.SENDER_UNVERIFIED:
            raise BadInput(
                "Nothing proves who sent this mail, and a whitelist entry would not change that. "
                f"If the supplier confirms it, release it: `mailchute mail release {mail_id}`."
            )
        entry = _entry_for(mail.from_address, whole_domain)
        if not _is_covered(entry, mailbox, mail):
            change_mailbox(self._stores.database, mailbox.name, lambda current: whitelist_changes(current, [entry]))
        held = every(self._stores.database, list_mail, Filter(mailbox=mailbox.name, status=Status.HELD))
        theirs = [each for each in held if matching_entries([entry], each.from_address)]
        return entry, [self._release_if_admitted(each) for each in reversed(theirs)]

    def promote(self, mail_id: str, position: int) -> Document:
        """Makes a document of a part that was skipped, rejected or a duplicate."""
        mail = self._mail(mail_id, "given a further document", Status.PROCESSED)
        part, mailbox = self._promotable_part(mail, position), self._mailbox_of(mail)
        new_id = document_id(mailbox, mail.tag, part, keep_repeats=mailbox.output is not Output.DOCUMENTS)
        with self._stores.database.read() as connection:
            if connection.scalar(select(documents.c.id).where(documents.c.id == new_id)):
                new_id = document_id(mailbox, mail.tag, part, keep_repeats=True)
        self._decide(
            mail, Action.PROMOTED, {"sha256": part.sha256, "occurrence": part.occurrence, "document_id": new_id}
        )
        return self._document(new_id)

    def void(self, short_id: str, reason: str = "") -> Document:
        """Withdraws a wrong document. Its record and its object stay."""
        document = self._document(short_id)
        if document.voided_at is None:
            mail = self._mail(document.mail_id, "changed", Status.PROCESSED)
            self._decide(mail, Action.VOIDED, {"document_id": document.id, "reason": one_line(reason)})
        return self._document(document.id)

    def _decide(self, mail: Mail, action: Action, data: dict[str, Any]) -> Mail:
        copy = raw_copy(self._stores.raw, mail)
        self._stores.raw.add_note(Note(mail.id, action, self._actor, data))
        return self._processor.process(copy, Occasion(Cause.DECISION, self._actor)).mail or mail

    def _release_if_admitted(self, mail: Mail) -> Mail:
        copy = raw_copy(self._stores.raw, mail)
        trial = self._processor.process(copy, Occasion(Cause.REPLAY, self._actor, dry_run=True)).mail
        if trial and trial.status is not Status.HELD:
            self._stores.raw.add_note(Note(mail.id, Action.RELEASED, self._actor, {"key": copy.key, "tag": mail.tag}))
        return self._processor.process(copy, Occasion(Cause.DECISION, self._actor)).mail or mail

    def _mail(self, mail_id: str, done: str, *statuses: Status) -> Mail:
        with self._stores.database.read() as connection:
            mail = get_mail(connection, mail_id, self._org)
        if mail.status not in statuses:
            raise BadInput(f"Mail {mail_id} is {mail.status}. Only {' or '.join(statuses)} mail can be {done}.")
        return mail

    def _mailbox_of(self, mail: Mail) -> Mailbox:
        if mail.mailbox_id is None:
            raise BadInput(f"No mailbox has the address {mail.recipient!r}. Import its mailbox, then replay the mail.")
        with self._stores.database.read() as connection:
            return mailbox_by_id(connection, mail.mailbox_id)

    def _document(self, short_id: str) -> Document:
        with self._stores.database.read() as connection:
            return get_document(connection, short_id, self._org)

    def _promotable_part(self, mail: Mail, position: int) -> Part:
        with self._stores.database.read() as connection:
            parts = parts_of(connection, [mail.id])[mail.id]
        if not 1 <= position <= len(parts):
            raise BadInput(f"The mail has no part {position}. `mailchute mail show` numbers its {len(parts)} parts.")
        part = parts[position - 1]
        if part.verdict is Verdict.DOCUMENT:
            raise BadInput(f"Part {position} is a document already.")
        if not part.sha256:
            raise BadInput(f"The bytes of part {position} cannot be had. {part.detail}")
        return part


def _is_covered(entry: str, mailbox: Mailbox, mail: Mail) -> bool:
    """An address does not cover its domain, nor a wildcard a disposable one."""
    wider = {each for each in matching_entries(mailbox.whitelist, mail.from_address) if "@" not in each}
    if mail.reason is Reason.DISPOSABLE_DOMAIN:
        wider = {each for each in wider if not each.startswith("*.")}
    return bool(wider) or entry in mailbox.whitelist


def _entry_for(author: str, whole_domain: bool) -> str:
    """The sender chose this text, so it must not widen into a wildcard, a domain or several entries."""
    entries = parse_entries([author]) if "@" in author else ()
    if len(entries) != 1 or "@" not in entries[0] or not matching_entries(entries, author):
        raise BadInput("The mail has no From address that could be whitelisted. Release it alone, or discard it.")
    return entries[0].partition("@")[2] if whole_domain else entries[0]

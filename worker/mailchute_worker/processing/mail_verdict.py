"""Gives a mail its verdict. Nothing here touches a store."""

from dataclasses import replace

from mailchute import clock
from mailchute.addresses import parse_recipient
from mailchute.notes import Note
from mailchute.records import Mail
from mailchute.vocabulary import Reason, Status, Why
from mailchute_worker.processing.known import Known
from mailchute_worker.reading import Contact, Headers, Reading
from mailchute_worker.senders.admission import Admission


def judge_mail(known: Known, reading: Reading, admission: Admission) -> Mail:
    """The counts are filled in once the records have shown which parts are duplicates."""
    copy, mailbox, before, headers = known.copy, known.mailbox, known.mail, reading.headers
    tag = _tag(known)
    status, why = _verdict(known, tag, admission.hold, reading.failure)
    contacts = {"from": headers.from_, "to": headers.to, "cc": headers.cc}
    return Mail(
        id=copy.mail_id,
        revision=before.revision + 1 if before else 1,
        mailbox_id=mailbox.id if mailbox else None,
        org=mailbox.org if mailbox else None,
        mailbox=mailbox.name if mailbox else None,
        recipient=copy.envelope.recipient,
        tag=tag,
        sender=copy.envelope.sender,
        from_address=from_address(headers),
        contacts={field: [_written(contact) for contact in listed] for field, listed in contacts.items()},
        subject=headers.subject,
        message_id=headers.message_id,
        sent_at=headers.date,
        received_at=before.received_at if before else copy.envelope.received_at,
        judged_at=clock.now(),
        status=status,
        reason=why.reason if why else None,
        detail=why.detail if why else None,
        verified_by=admission.verified_by,
        raw_key=copy.key,
        size=len(copy.content),
        part_count=0,
        document_count=0,
    )


def from_address(headers: Headers) -> str:
    """The one to show, also where there is no single author."""
    return headers.author or next((contact.address for contact in headers.from_), "")


def _tag(known: Known) -> str:
    if known.release and known.release.data["tag"]:
        return str(known.release.data["tag"])
    envelope, mailbox = known.copy.envelope, known.mailbox
    return parse_recipient(envelope.recipient).tag or (mailbox.first_tag_at(envelope.received_at) if mailbox else "")


def _verdict(known: Known, tag: str, hold: Why | None, failure: Why | None) -> tuple[Status, Why | None]:
    if known.discard:
        return Status.DISCARDED, _discarded_by(known.discard.actor)
    if known.mailbox is None:
        advice = "Import its mailbox, or for postmaster set MAILCHUTE_POSTMASTER_MAILBOX. Then replay the mail."
        return Status.HELD, Why(Reason.UNKNOWN_MAILBOX, f"No mailbox has this address. {advice}")
    if not hold and tag not in known.mailbox.tags and parse_recipient(known.copy.envelope.recipient).tag:
        advice = "Release the mail under one of them, or enable the tag and replay the mail."
        hold = Why(Reason.TAG_NOT_ENABLED, f"The tag {tag!r} is not one of {', '.join(known.mailbox.tags)}. {advice}")
    if hold and not known.release:
        return Status.HELD, hold
    return (Status.FAILED, failure) if failure else (Status.PROCESSED, None)


def verdict_of_discard(mail: Mail, note: Note) -> Mail:
    why = _discarded_by(note.actor)
    return replace(
        mail,
        revision=mail.revision + 1,
        judged_at=clock.now(),
        status=Status.DISCARDED,
        reason=why.reason,
        detail=why.detail,
    )


def _discarded_by(actor: str) -> Why:
    return Why(Reason.DISCARDED, f"{actor} discarded it. It can still be released.")


def _written(contact: Contact) -> str:
    """As in a header, but not encoded. Quotes keep a name from passing for an address (RFC 5322, section 3.2.4)."""
    name = contact.name
    if any(special in name for special in '()<>[]:;@\\,"'):
        name = '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{name} <{contact.address}>" if name else contact.address

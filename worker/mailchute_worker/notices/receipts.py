"""Decides who gets a receipt: only an envelope sender that is itself verified, and no robot (RFC 3834, section 2)."""

import hashlib
import re
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import delete, func, select

from mailchute import clock
from mailchute.addresses import split_address, without_batv
from mailchute.logs import log
from mailchute.queries.mail import find_mail
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.stores.database import take_lock
from mailchute.stores.raw import Copy
from mailchute.tables.notices import receipts
from mailchute.tasks import Task
from mailchute_worker.notices.receipt import write_receipt
from mailchute_worker.notices.relay import NoSuchRecipient, send
from mailchute_worker.processing import Cause, Processor
from mailchute_worker.processing.known import Known, recall
from mailchute_worker.reading import Headers, read_headers
from mailchute_worker.running.work import TryAgain
from mailchute_worker.senders.claim import Claim
from mailchute_worker.senders.proof import Proof, prove

_PLAIN_ADDRESS = re.compile(r"(?!.*=\?)[\w.#$&'*+/=?^`{|}~-]{1,128}@[\w.-]{1,253}")  # no quotes, and no % or ! route
_ROBOT = re.compile(r"mailer-daemon|owner-.*|.*-(?:request|owner)|(?:.*-)?bounces?\b.*|(?:do[._-]?not|no)[._-]?reply")
_SAVED_MAIL_AGE = timedelta(days=2)


def send_receipt(processor: Processor, task: Task) -> None:
    stores, mail_id = processor.stores, task.payload["mail_id"]
    if not stores.settings.smtp_relay_url:
        log.warning("no receipt, as MAILCHUTE_SMTP_RELAY_URL is not set", mail_id=mail_id)
        return
    known = _recall(stores, mail_id)
    if not (known and known.mail and known.mailbox and known.mailbox.receipts):
        return
    if objection := _objection(processor, known, known.mail):
        log.info("no receipt", mail_id=mail_id, because=objection)
        return
    try:
        send(stores.settings, write_receipt(stores.settings, known.mail, known.parts), "", [known.mail.sender])
        log.info("receipt sent", mail_id=mail_id)
    except NoSuchRecipient as refusal:
        log.warning("no receipt", mail_id=mail_id, because=str(refusal))


def _recall(stores: Stores, mail_id: str) -> Known | None:
    with stores.database.read() as connection:
        mail = find_mail(connection, mail_id)
    copy = mail and stores.raw.get(mail.raw_key)
    return recall(stores, copy, Cause.ARRIVAL) if copy else None


def _objection(processor: Processor, known: Known, mail: Mail) -> str | None:
    envelope, headers = known.copy.envelope, read_headers(known.copy.content)
    local, domain = split_address(without_batv(mail.sender))
    if headers.automatic or not _PLAIN_ADDRESS.fullmatch(mail.sender) or _ROBOT.fullmatch(local):
        return "it is from a robot or a list"
    if domain in processor.stores.settings.domains:
        return "it would come back to mailchute"
    if envelope.vouched and headers.date and envelope.received_at - headers.date > _SAVED_MAIL_AGE:
        return "it is old mail that an operator handed in"
    if not _sender_is_proven(processor, known.copy, headers, known.proof):
        return "the envelope sender is not verified"
    if not _take_a_turn(processor.stores, mail.id, f"{mail.mailbox_id} {local}@{domain}"):
        return "the sender has had MAILCHUTE_RECEIPTS_PER_HOUR"
    return None


def _sender_is_proven(processor: Processor, copy: Copy, headers: Headers, stored: Proof | None) -> bool:
    claim = Claim(copy.envelope, headers.author or "", processor.gate.trust_in(copy.envelope), stored or Proof())
    if not claim.trust and (stored is None or stored.spf == "temperror"):  # the whitelist did not need SPF
        claim = replace(claim, proof=prove(copy.content, copy.envelope, None, processor.resolver))
    if not claim.sender_is_proven and claim.at_best().sender_is_proven:
        raise TryAgain("DNS gave no answer about the sender.")
    return claim.sender_is_proven


def _take_a_turn(stores: Stores, mail_id: str, mailbox_and_sender: str) -> bool:
    """Counts the receipt before it is sent. A retry counts once."""
    correspondence, now = hashlib.sha256(mailbox_and_sender.encode()).hexdigest(), clock.now()
    is_spent = (receipts.c.at < now - timedelta(hours=1)) | (receipts.c.mail_id == mail_id)
    with stores.database.write() as connection:
        take_lock(connection, "receipts")
        connection.execute(delete(receipts).where(is_spent))
        sent = connection.execute(select(func.count()).where(receipts.c.correspondence == correspondence)).scalar_one()
        if sent >= stores.settings.receipts_per_hour:
            return False
        connection.execute(receipts.insert(), {"mail_id": mail_id, "correspondence": correspondence, "at": now})
    return True

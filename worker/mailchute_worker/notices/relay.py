"""Writes a plain mail and hands it to the SMTP relay. Certificates are verified, and a password travels only in TLS."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from urllib.parse import SplitResult, unquote, urlsplit

from mailchute import clock
from mailchute.logs import log
from mailchute.settings import Settings
from mailchute_worker.running.work import TryAgain

_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")


class NoSuchRecipient(TryAgain):
    """The relay refused every recipient for good."""


def own_address(settings: Settings) -> str:
    return parseaddr(settings.notice_from or "")[1] or f"postmaster@{settings.domain}"


def compose(settings: Settings, name: str, recipients: list[str], subject: str, text: str) -> EmailMessage:
    """`name` stays the same on a retry, so that mail programs can tell a repeat by its Message-ID."""
    message = EmailMessage(_POLICY)
    message["From"] = settings.notice_from or f"mailchute <{own_address(settings)}>"
    message["To"] = ", ".join(recipients)
    message["Subject"] = subject
    message["Date"] = format_datetime(clock.now())
    message.set_raw("Message-ID", f"<{name}@{settings.domain}>")
    message["X-Auto-Response-Suppress"] = "All"  # for Exchange
    message.set_content(text)
    return message


def send(settings: Settings, message: EmailMessage, sender: str, recipients: list[str]) -> None:
    """A failure is this task's alone, and no outage: `worker --drain` must go on with its mail."""
    try:
        refused = hand_over(settings, message, sender, recipients)
    except smtplib.SMTPRecipientsRefused as refusal:
        code = min(code for code, _ in refusal.recipients.values())
        raise (NoSuchRecipient if code >= 500 else TryAgain)(f"The relay refused every recipient ({code}).") from None
    except (OSError, UnicodeError) as error:  # smtplib's and ssl's errors are OSErrors
        cause = "its host, user and password must be ASCII" if isinstance(error, UnicodeError) else error
        raise TryAgain(f"The relay did not take the mail: {cause}. Check MAILCHUTE_SMTP_RELAY_URL.") from None
    for recipient, (code, _) in refused.items():
        log.warning("the relay refused one recipient", recipient=recipient, code=code)


def hand_over(settings: Settings, message: EmailMessage, sender: str, to: list[str]) -> dict[str, tuple[int, bytes]]:
    url = urlsplit(settings.smtp_relay_url or "")
    with closing(_connect(url, settings)) as smtp:
        if url.scheme == "smtp+starttls" or (url.scheme == "smtp" and url.username):
            smtp.starttls(context=ssl.create_default_context())
        if url.username:
            smtp.login(unquote(url.username), unquote(url.password or ""))
        refused = smtp.send_message(message, sender, to)
        with suppress(OSError):  # the mail is taken, and must not be sent again
            smtp.quit()
        return refused


def _connect(url: SplitResult, settings: Settings) -> smtplib.SMTP:
    host, port = url.hostname or "", url.port or _PORTS[url.scheme]
    greeting, timeout = settings.hostname or settings.domain, settings.service_timeout_seconds
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(host, port, greeting, timeout=timeout, context=ssl.create_default_context())
    return smtplib.SMTP(host, port, greeting, timeout)

"""Sends mail as a supplier's server does."""

import smtplib


def send(smtp: smtplib.SMTP, message: bytes, sender: str, *recipients: str) -> str:
    """Postfix's queue id for the message, which has CRLF line ends. Any refusal raises SMTPResponseException."""
    smtp.ehlo_or_helo_if_needed()
    options = [] if message.isascii() else ["BODY=8BITMIME"]
    if not "".join((sender, *recipients)).isascii():
        options.append("SMTPUTF8")
    _expect_success(smtp.mail(f"<{sender}>", options))
    for recipient in recipients:
        _expect_success(smtp.rcpt(f"<{recipient}>"))
    return _expect_success(smtp.data(message)).split()[-1].decode()  # "2.0.0 Ok: queued as ID"


def _expect_success(reply: tuple[int, bytes]) -> bytes:
    if reply[0] != 250:
        raise smtplib.SMTPResponseException(*reply)
    return reply[1]

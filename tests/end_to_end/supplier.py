"""A supplier who mails invoices to a mailbox of its own, and looks at what became of them."""

import hashlib
import secrets
import smtplib
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from stack.machine import wait_until

SENDER = "billing@vendor.example"


def pdf(size=2000):
    return b"%PDF-1.4\n" + secrets.token_bytes(size) + b"\n%%EOF\n"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def invoice(subject, file=None, **headers):
    """A header given as None is left out."""
    message = EmailMessage(SMTP)
    usual = {
        "From": f"Vendor Billing <{SENDER}>",
        "To": "accounts@acme.example",
        "Date": "Mon, 15 Jan 2024 10:30:00 +0000",
        "Message_ID": f"<{secrets.token_hex(8)}@vendor.example>",
        "Subject": subject,
    }
    for name, value in (usual | headers).items():
        if value is not None:
            message[name.replace("_", "-")] = value
    message.set_content("Please find our invoice attached.")
    if file:
        message.add_attachment(file, "application", "pdf", filename="invoice.pdf")
    return message.as_bytes()


class Mailbox:
    def __init__(self, stack, *options):
        self.stack = stack
        self.name = f"acme/box{secrets.token_hex(4)}"
        self.address = stack.create_mailbox(self.name, *options)

    def tagged(self, tag):
        return self.address.replace("@", f"+{tag}@")

    def send(self, message, sender=SENDER, **how):
        return self.stack.send(message, sender, self.address, **how)

    def mail(self, subject=None):
        listed = self.stack.json("mail", "list")
        return [mail for mail in listed if mail["mailbox"] == self.name and subject in (None, mail["subject"])]

    def documents(self):
        return [document for document in self.stack.json("documents", "list") if document["mailbox"] == self.name]

    def wait_for(self, subject):
        """The records with that subject, once there is one and Postfix holds nothing more."""
        self.stack.postfix.wait_until_empty()
        return wait_until(lambda: self.mail(subject), f"the mail {subject!r}")


def refusal(stack, recipient, message=None):
    """Postfix's reply to a mail that it must not take."""
    with pytest.raises(smtplib.SMTPResponseException) as refused:
        stack.send(message or invoice("refused"), SENDER, recipient)
    return f"{refused.value.smtp_code} {refused.value.smtp_error.decode()}"

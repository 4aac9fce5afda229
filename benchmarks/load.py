"""Sends mail over several SMTP connections, at as little cost as it can, since it shares the cores."""

import smtplib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.invoices import SENDER, Invoice
from stack.machine import LOOPBACK, StackError

CONNECTIONS = 8


def send_all(mails: Sequence[Invoice], port: int, recipient: str, connections: int = CONNECTIONS) -> None:
    unsent = iter(mails)
    with ThreadPoolExecutor(connections) as pool:
        for sender in [pool.submit(_send_some, unsent, port, recipient) for _ in range(connections)]:
            sender.result()


def connect(port: int) -> smtplib.SMTP:
    smtp = smtplib.SMTP(LOOPBACK, port, "client.example", timeout=120)
    smtp.ehlo()
    return smtp


def send(smtp: smtplib.SMTP, mail: Invoice, recipient: str) -> None:
    replies = [smtp.docmd(command) for command in (f"MAIL FROM:<{SENDER}>", f"RCPT TO:<{recipient}>", "DATA")]
    smtp.send(mail.content + b".\r\n")  # `smtp.data` would search it all for dots
    replies.append(smtp.getreply())
    if [code for code, _ in replies] != [250, 250, 354, 250]:
        raise StackError(f"A mail was refused: {replies}")


def _send_some(unsent: Iterator[Invoice], port: int, recipient: str) -> None:
    with connect(port) as smtp:
        for mail in unsent:
            send(smtp, mail, recipient)

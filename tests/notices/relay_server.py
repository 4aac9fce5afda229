"""An SMTP relay on loopback that keeps what it is given."""

from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from stack.machine import LOOPBACK, reserve_port


@dataclass
class Sent:
    sender: str
    recipients: list[str]
    raw: bytes

    @property
    def message(self):
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def text(self):
        return self.message.get_content().replace("\r\n", "\n")


class Relay:
    def __init__(self):
        self.sent, self.refusal, self.unknown = [], None, set()
        self.port = reserve_port()
        self.url = f"smtp://{LOOPBACK}:{self.port}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not (refusal := self.refusal):
            self.sent.append(Sent(envelope.mail_from, envelope.rcpt_tos, envelope.content))
        return refusal or "250 OK"


@contextmanager
def running_relay(**options):
    relay = Relay()
    controller = Controller(relay, LOOPBACK, relay.port, server_hostname="relay.example", ready_timeout=30, **options)
    controller.start()
    try:
        yield relay
    finally:
        controller.stop()

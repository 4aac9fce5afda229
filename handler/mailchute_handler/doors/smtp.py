"""Two doors in one dialogue: SMTP for `serve` (RFC 5321), and LMTP for Postfix or another MTA (RFC 2033)."""

import re
import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from mailchute.envelope import Envelope
from mailchute.settings import Settings
from mailchute_handler.address_book import AddressBook, Answer
from mailchute_handler.doors.wire import Wire
from mailchute_handler.intake import Intake

_PATH = re.compile(r'(?:FROM|TO):\s*<(?:@[^:>]*:)?((?:"(?:[^"\\]|\\.)*"|[^>"])*)>(.*)', re.IGNORECASE)
_MOST_RECIPIENTS = 100
_LARGEST_FROM_AN_MTA = 1 << 30
_ROOM_IF_UNANNOUNCED = 25 << 20  # for a mail without SIZE that turns out large


def speak_smtp(intake: Intake, book: AddressBook, settings: Settings, client: socket.socket) -> None:
    """The trust in loopback goes into the envelope, so that it holds for any worker and for a replay."""
    is_trusted = "trusted_relays" not in settings.model_fields_set
    _Dialogue(
        Wire(client), intake, _Door(book.answer, settings.max_mail_bytes, client.getpeername()[0], is_trusted)
    ).hold()


def speak_lmtp(intake: Intake, client: socket.socket) -> None:
    """The MTA has accepted this mail already, so neither its address nor its size is a reason to refuse it."""
    _Dialogue(Wire(client), intake, _Door(lambda _: Answer.ACCEPT, _LARGEST_FROM_AN_MTA, is_lmtp=True)).hold()


@dataclass(frozen=True, slots=True)
class _Door:
    look_up: Callable[[str], Answer]
    limit: int
    client_address: str = ""
    is_trusted: bool = False
    is_lmtp: bool = False


class _Dialogue:
    def __init__(self, wire: Wire, intake: Intake, door: _Door) -> None:
        self._wire, self._intake, self._door = wire, intake, door
        self._origin = {"ADDR": door.client_address}
        self._sender: str | None = None
        self._recipients: list[str] = []
        self._announced_size = 0

    def hold(self) -> None:
        commands = {"MAIL": self._mail, "RCPT": self._rcpt, "DATA": self._data, "RSET": self._reset}
        commands |= {"LHLO": self._ehlo, "XFORWARD": self._xforward} if self._door.is_lmtp else {"EHLO": self._ehlo}
        commands |= {"NOOP": lambda _: "250 2.0.0 Ok"} | ({} if self._door.is_lmtp else {"HELO": self._helo})
        self._wire.reply(f"220 mailchute {'LMTP' if self._door.is_lmtp else 'ESMTP'}")
        while True:
            verb, _, argument = self._wire.read_command().partition(" ")
            # A web page can make a browser post to a loopback port, and loopback mail is trusted.
            if verb.upper() in ("QUIT", "GET", "POST", "PUT", "OPTIONS", "HOST:"):
                self._wire.reply("221 2.0.0 Bye")
                return self._wire.flush()
            command = commands.get(verb.upper())
            self._wire.reply(command(argument) if command else "502 5.5.1 Unknown command")

    def _helo(self, name: str) -> str:
        self._reset()
        if not self._door.is_lmtp:
            self._origin["HELO"] = name
        return "250 mailchute"

    def _ehlo(self, name: str) -> str:
        self._helo(name)
        offers = ["mailchute", f"SIZE {self._door.limit}", "8BITMIME", "SMTPUTF8", "PIPELINING"]
        offers += ["XFORWARD ADDR HELO IDENT"] * self._door.is_lmtp
        return "".join(f"250-{offer}\r\n" for offer in offers) + "250 ENHANCEDSTATUSCODES"

    def _xforward(self, attributes: str) -> str:
        for name, _, xtext in (attribute.partition("=") for attribute in attributes.split()):
            value = unquote(xtext.replace("%", "%25").replace("+", "%"))  # RFC 3461, section 4
            is_known = value.upper() not in ("[UNAVAILABLE]", "[TEMPUNAVAIL]")
            self._origin[name.upper()] = re.sub("(?i)^ipv6:", "", value) if is_known else ""
        return "250 2.0.0 Ok"

    def _mail(self, argument: str) -> str:
        if self._sender is not None:
            return "503 5.5.1 MAIL was given already"
        if not (path := _PATH.fullmatch(argument)):
            return "501 5.5.4 Write MAIL FROM:<address>"
        size = re.search(r"(?i)\bSIZE=([0-9]{1,20})", path[2])
        self._announced_size = int(size[1]) if size else 0
        if self._announced_size > self._door.limit:
            return self._too_large()
        self._sender = _unquoted(path[1])
        return "250 2.1.0 Ok"

    def _rcpt(self, argument: str) -> str:
        if self._sender is None:
            return "503 5.5.1 MAIL comes first"
        if not (path := _PATH.fullmatch(argument)):
            return "501 5.5.4 Write RCPT TO:<address>"
        if len(self._recipients) >= _MOST_RECIPIENTS:
            return "452 4.5.3 Too many recipients"
        if (answer := self._door.look_up(_unquoted(path[1]))) is Answer.ACCEPT:
            self._recipients.append(_unquoted(path[1]))
        return answer

    def _data(self, _argument: str) -> str:
        if not self._recipients:
            return "503 5.5.1 No valid recipient"
        self._wire.reply("354 End with a line that holds only a dot")
        with self._intake.room_for(max(self._announced_size, 1)), ExitStack() as more:
            take_more = partial(more.enter_context, self._intake.room_for(_ROOM_IF_UNANNOUNCED))
            content = self._wire.read_data(self._door.limit, when_large=None if self._announced_size else take_more)
            replies = [self._deliver(content, recipient) for recipient in self._recipients]
        self._reset()
        # SMTP has one reply for all, so the worst. The recipients that were served see the retry as a duplicate.
        return "\r\n".join(replies) if self._door.is_lmtp else max(replies)

    def _deliver(self, content: bytes | None, recipient: str) -> str:
        if content is None:
            return self._too_large()
        address, helo, queue_id = (self._origin.get(name, "") for name in ("ADDR", "HELO", "IDENT"))
        envelope = Envelope(
            self._sender or "", recipient, address, helo, queue_id, from_this_machine=self._door.is_trusted
        )
        answer = self._intake.answer(content, envelope)
        return f"{250 if answer.startswith('2') else 451} {answer}"

    def _reset(self, _argument: str = "") -> str:
        self._sender, self._recipients = None, []
        if self._door.is_lmtp:
            self._origin.clear()  # XFORWARD speaks for one mail
        return "250 2.0.0 Ok"

    def _too_large(self) -> str:
        return f"552 5.3.4 The mail is over the limit of {self._door.limit} bytes"


def _unquoted(address: str) -> str:
    """As pipe(8) gives it, so that a mail has one id through either door."""
    return re.sub(r'\\(.)|"', lambda found: found[1] or "", address)

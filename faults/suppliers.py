"""Sends letters over SMTP as suppliers' servers do: several at once, and again until the answer is 250 or 5xx."""

import smtplib
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from faults.letters import SENDER, Letter
from stack.whole import Stack

_CONNECTIONS = 6
_PAUSE_SECONDS = 0.2


class Suppliers:
    def __init__(self, stack: Stack, addresses: Mapping[str, str]) -> None:
        self._stack, self._addresses = stack, addresses
        self._servers = ThreadPoolExecutor(_CONNECTIONS)
        self._closed = threading.Event()
        self.accepted: list[Letter] = []  # once for each 250
        self.refused: list[Letter] = []
        self.turned_away: list[Letter] = []  # once for each 4xx or broken connection

    def send(self, letters: Iterable[Letter]) -> list[Future[None]]:
        return [self._servers.submit(self._send_until_answered, letter) for letter in letters]

    def close(self) -> None:
        self._closed.set()
        self._servers.shutdown(wait=False, cancel_futures=True)

    def _send_until_answered(self, letter: Letter) -> None:
        while (outcome := self._send_once(letter)) is self.turned_away and not self._closed.wait(_PAUSE_SECONDS):
            outcome.append(letter)
        outcome.append(letter)

    def _send_once(self, letter: Letter) -> list[Letter]:
        try:
            self._stack.send(letter.content, SENDER, self._addresses[letter.mailbox])
        except smtplib.SMTPResponseException as reply:
            return self.refused if reply.smtp_code >= 500 else self.turned_away
        except OSError:
            return self.turned_away
        return self.accepted

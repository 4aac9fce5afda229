"""Puts saved mail through the handler's `accept` and the worker's `process`, one after the other."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mailchute.addresses import parse_recipient
from mailchute.envelope import Envelope
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox, mailbox_for
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.stores.raw import Copy
from mailchute_handler.accept import accept, require_mail
from mailchute_handler.saved_mail import files_in, mails_in, return_path
from mailchute_worker.processing import Cause, Occasion, Processor
from mailchute_worker.reading import read_headers


class Import:
    """A file that is no mail is reported, and the rest go on. An outage stops it."""

    def __init__(
        self,
        stores: Stores,
        recipient: str,
        sender: str | None,
        *,
        vouched: bool,
        actor: str,
        complain: Callable[[str], None],
    ) -> None:
        self._stores, self._sender, self._vouched, self._complain = stores, sender, vouched, complain
        self._recipient = _address_of(stores, recipient)
        self._processor, self._occasion = Processor(stores), Occasion(Cause.ARRIVAL, actor)
        self.imported = self.failures = 0

    def run(self, paths: Iterable[Path]) -> Iterator[Mail]:
        for path in paths:
            for file in files_in(path):
                for content in self._mails_in(file, must_be_mail=file == path or file.suffix.lower() == ".eml"):
                    yield from self._take(content)

    def _mails_in(self, file: Path, *, must_be_mail: bool) -> Iterator[bytes]:
        try:
            for content in mails_in(file):
                try:
                    require_mail(content)
                    yield content
                except BadInput as error:
                    self.failures += must_be_mail
                    self._complain(f"{file}: {error}" if must_be_mail else f"Passed over {file}, which is not a mail.")
        except OSError as error:
            self.failures += 1
            self._complain(f"{file}: {error.strerror}")

    def _take(self, content: bytes) -> list[Mail]:
        processed: list[Mail] = []

        def process(copy: Copy) -> None:
            processed.extend(filter(None, [self._processor.process(copy, self._occasion).mail]))

        accept(
            self._stores, content, Envelope(self._sender_of(content), self._recipient, vouched=self._vouched), process
        )
        self.imported += 1
        return processed

    def _sender_of(self, content: bytes) -> str:
        known = self._sender if self._sender is not None else return_path(content)
        return known if known is not None else read_headers(content).author or ""


def _address_of(stores: Stores, recipient: str) -> str:
    with stores.database.read() as connection:
        if "@" not in recipient:
            return get_mailbox(connection, recipient).address
        if not recipient.isprintable() or mailbox_for(connection, parse_recipient(recipient), stores.settings) is None:
            raise NotFound(f"No mailbox has the address {recipient!r}. `mailchute mailbox list` shows them all.")
    return recipient.strip()

"""Puts saved mail through the handler's `accept` and the worker's `process`, one after the other."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mailchute.addresses import parse_recipient
from mailchute.batches import in_batches
from mailchute.envelope import Envelope
from mailchute.errors import BadInput, NotFound
from mailchute.mailboxes.directory import get_mailbox, mailbox_for
from mailchute.records import Mail
from mailchute.stores import Stores
from mailchute.stores.raw import Copy
from mailchute_handler.accept import accept, require_mail
from mailchute_handler.saved_mail import files_in, mails_in, return_path
from mailchute_worker.processing import Cause, Occasion, Processor
from mailchute_worker.processing.mail_verdict import from_address
from mailchute_worker.reading import is_outlook_file, read_headers

_WRITERS = 8  # each mostly waits for a disk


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
        with ThreadPoolExecutor(_WRITERS) as writers:
            for contents in in_batches(self._mails_below(paths), len):
                copies = list(writers.map(self._accept, contents, [self._envelope_of(each) for each in contents]))
                self.imported += len(copies)
                yield from (each.mail for each in self._processor.process_all(copies, self._occasion) if each.mail)

    def _mails_below(self, paths: Iterable[Path]) -> Iterator[bytes]:
        for path in paths:
            for file in files_in(path):
                yield from self._mails_in(file, must_be_mail=file == path or file.suffix.lower() in (".eml", ".msg"))

    def _mails_in(self, file: Path, *, must_be_mail: bool) -> Iterator[bytes]:
        try:
            for content in mails_in(file):
                try:
                    require_saved_mail(content)
                    yield content
                except BadInput as error:
                    self.failures += must_be_mail
                    self._complain(f"{file}: {error}" if must_be_mail else f"Passed over {file}, which is not a mail.")
        except OSError as error:
            self.failures += 1
            self._complain(f"{file}: {error.strerror}")

    def _accept(self, content: bytes, envelope: Envelope) -> Copy:
        stored: list[Copy] = []
        accept(self._stores, content, envelope, at_once=stored.append)
        return stored[0]

    def _envelope_of(self, content: bytes) -> Envelope:
        sender = self._sender if self._sender is not None else return_path(content)
        sender = sender if sender is not None else from_address(read_headers(content))
        return Envelope(sender, self._recipient, vouched=self._vouched)


def require_saved_mail(content: bytes) -> None:
    if not is_outlook_file(content):
        require_mail(content)


def _address_of(stores: Stores, recipient: str) -> str:
    with stores.database.read() as connection:
        if "@" not in recipient:
            return get_mailbox(connection, recipient).address
        if not recipient.isprintable() or mailbox_for(connection, parse_recipient(recipient), stores.settings) is None:
            raise NotFound(f"No mailbox has the address {recipient!r}. `mailchute mailbox list` shows them all.")
    return recipient.strip()

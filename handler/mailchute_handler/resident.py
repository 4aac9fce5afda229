"""The resident handler, which keeps its connections warm so that the pipe command need not make any."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mailchute.health import health_port
from mailchute.logs import log
from mailchute.stores import Stores
from mailchute_handler.address_book import AddressBook
from mailchute_handler.doors.listening import loopback_door, unix_door
from mailchute_handler.doors.piped import take_piped_mail
from mailchute_handler.doors.smtp import speak_lmtp, speak_smtp
from mailchute_handler.doors.socketmap import answer_lookups
from mailchute_handler.intake import Intake


def run_handler(stores: Stores, stopping: threading.Event) -> None:
    folder = stores.settings.socket_dir
    with (
        _behind_the_doors(stores) as (intake, book),
        unix_door(folder / "pipe.sock", 0o660, partial(take_piped_mail, intake)),
        unix_door(folder / "lmtp.sock", 0o660, partial(speak_lmtp, intake)),
        unix_door(folder / "lookup.sock", 0o666, partial(answer_lookups, book)),  # tells no more than RCPT does
        health_port(stores.settings, [stores.raw.objects.check, stores.jobs.check]),
    ):
        log.info("handler listens", folder=str(folder))
        stopping.wait()
    log.info("handler stopped")


@contextmanager
def local_smtp(stores: Stores, port: int) -> Iterator[int]:
    """Stands in for Postfix on one machine. Gives the port that it listens on."""
    with (
        _behind_the_doors(stores) as (intake, book),
        loopback_door(port, partial(speak_smtp, intake, book, stores.settings)) as chosen,
    ):
        yield chosen


@contextmanager
def _behind_the_doors(stores: Stores) -> Iterator[tuple[Intake, AddressBook]]:
    intake, book = Intake(stores), AddressBook(stores)
    closed = threading.Event()
    follower = threading.Thread(target=book.follow_changes, args=(closed,), daemon=True)
    follower.start()
    try:
        yield intake, book
    finally:
        closed.set()
        intake.wait_until_idle(stores.settings.service_timeout_seconds)
        follower.join(2)

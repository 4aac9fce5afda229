"""What a running command needs from around it."""

from __future__ import annotations

import getpass
import os
import signal
import threading
import time
from typing import TYPE_CHECKING

import click

from mailchute.logs import configure_logs
from mailchute.memory import return_large_buffers
from mailchute.settings import Settings, load_settings
from mailchute.stores import Stores

if TYPE_CHECKING:
    from mailchute_worker.operations.decisions import Decisions

_STOP_SIGNALS = signal.SIGTERM, signal.SIGINT
_SECONDS_TO_STOP = 28


def current_settings() -> Settings:
    return load_settings(click.get_current_context().meta.get("config"))


def open_stores(settings: Settings | None = None, *, resident: bool = False) -> Stores:
    """They close when the command ends. Only a resident process logs; other commands print their result."""
    settings = settings or current_settings()
    if resident:
        return_large_buffers()
    configure_logs(settings.log_level if resident or settings.log_level == "debug" else "critical")
    return click.get_current_context().with_resource(Stores(settings))


def operator() -> str:
    """The name under which a decision is recorded."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def stop_on_signals() -> threading.Event:
    """Listens on a thread of its own, since Python runs a handler only when the main thread next wakes."""
    stopping, (heard, told) = threading.Event(), os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)

    def stop() -> None:
        while os.read(heard, 1)[0] not in _STOP_SIGNALS:
            pass
        stopping.set()
        time.sleep(_SECONDS_TO_STOP)
        os._exit(1)  # a frozen service holds a thread. Ending like this loses nothing, just as a crash does not

    threading.Thread(target=stop, daemon=True).start()
    return stopping


def decisions(stores: Stores) -> Decisions:
    # Imported here, so that commands which only read do not wait for the mail reader to load.
    from mailchute_worker.operations.decisions import Decisions
    from mailchute_worker.processing import Processor

    return Decisions(Processor(stores), operator())

"""`mailchute web`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute_console.context import current_settings, open_stores, stop_on_signals
from mailchute_console.output import say
from mailchute_console.web.server import listening, serving

http_port_option = click.option(
    "--http-port", type=click.IntRange(0, 65535), help="Default: MAILCHUTE_HTTP_PORT, else 8025. 0 takes a free one."
)


@click.command()
@http_port_option
def web(http_port: int | None) -> None:
    """Run the web inbox and the API. `mailchute link` lets people in, and `mailchute token` programs."""
    stopping = stop_on_signals()
    with web_inbox(current_settings(), http_port) as stores:
        say(f"The web inbox is at {stores.settings.web_url}")
        stopping.wait()


@contextmanager
def web_inbox(settings: Settings, port: int | None) -> Iterator[Stores]:
    """The stores' settings have the port that was really taken, so that links lead there."""
    with listening(settings.http_host, settings.http_port if port is None else port) as listener:
        stores = open_stores(settings.model_copy(update={"http_port": listener.getsockname()[1]}), resident=True)
        with serving(stores, listener):
            yield stores

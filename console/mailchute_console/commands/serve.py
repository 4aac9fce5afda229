"""`mailchute serve`."""

import click

from mailchute.access.credentials import create_link, link_url
from mailchute.access.model import Role
from mailchute_console.commands.web import http_port_option, web_inbox
from mailchute_console.context import current_settings, operator, stop_on_signals
from mailchute_console.output import say
from mailchute_handler.resident import local_smtp
from mailchute_worker.resident import run_worker


@click.command()
@click.option("--smtp-port", type=click.IntRange(0, 65535), default=2525, show_default=True)
@http_port_option
def serve(smtp_port: int, http_port: int | None) -> None:
    """Run SMTP on loopback, a worker and the web inbox.

    Mail from this machine counts as verified, unless MAILCHUTE_TRUSTED_RELAYS is set.
    """
    stopping, settings = stop_on_signals(), current_settings()
    with web_inbox(settings, http_port) as stores, local_smtp(stores, smtp_port) as port:
        link = create_link(stores.database, operator(), None, Role.ADMIN, by="mailchute serve", days=1)
        say(f"SMTP listens on 127.0.0.1:{port}")
        say(f"The web inbox is at {stores.settings.web_url}")
        say(f"Sign in with {link_url(stores.settings, link)}")
        run_worker(stores, stopping)

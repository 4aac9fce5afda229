"""`mailchute serve`."""

from ipaddress import ip_network

import click

from mailchute_console.context import current_settings, open_stores, stop_on_signals
from mailchute_console.output import say
from mailchute_handler.resident import local_smtp
from mailchute_worker.resident import run_worker


@click.command()
@click.option("--smtp-port", type=click.IntRange(0, 65535), default=2525, show_default=True)
def serve(smtp_port: int) -> None:
    """Run SMTP on loopback and a worker. Mail from this machine counts as verified, unless relays are set."""
    stopping, settings = stop_on_signals(), current_settings()
    if "trusted_relays" not in settings.model_fields_set:
        settings = settings.model_copy(update={"trusted_relays": (ip_network("127.0.0.0/8"),)})
    stores = open_stores(settings, resident=True)
    stores.database.check()
    with local_smtp(stores, smtp_port, stopping) as port:
        say(f"SMTP listens on 127.0.0.1:{port}")
        run_worker(stores, stopping)

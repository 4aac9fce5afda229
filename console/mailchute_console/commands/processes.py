"""`mailchute handler` and `mailchute worker`."""

import click

from mailchute_console.context import open_stores, stop_on_signals


@click.command()
def handler() -> None:
    """Take mail from Postfix and answer its address look-ups, on sockets in MAILCHUTE_SOCKET_DIR."""
    stopping = stop_on_signals()
    from mailchute_handler.resident import run_handler

    run_handler(open_stores(resident=True), stopping)


@click.command()
@click.option("--drain", is_flag=True, help="Do all work that is due, then exit.")
def worker(drain: bool) -> None:
    """Turn stored mail into documents and hand them on. Any number of workers can run."""
    stopping = stop_on_signals()
    from mailchute_worker.resident import run_worker

    run_worker(open_stores(resident=True), stopping, drain=drain)

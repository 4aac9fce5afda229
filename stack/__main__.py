"""What scripts/stack runs: the stack of the tests, with one mailbox, for trying things by hand."""

import contextlib
import shlex
import signal
import time

import click

from stack.installation import Installation
from stack.machine import LOOPBACK, StackError
from stack.whole import Stack, running_stack

SUPPLIER = "vendor.example"


@click.command()
@click.option("--workers", default=1, show_default=True, type=click.IntRange(0), help="How many workers to run.")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
def main(workers: int, settings: tuple[str, ...]) -> None:
    """Run mailchute on private services until Ctrl-C, then remove it all.

    Each KEY=VALUE goes into the config file, as in: scripts/stack transport=lmtp
    """
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise click.UsageError(f"Write {malformed[0]} as KEY=VALUE.")
    values = dict(setting.split("=", 1) for setting in settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo("==> Starting the services, Postfix, the handler and the workers", err=True)
    try:
        with contextlib.suppress(KeyboardInterrupt), running_stack(None, workers=workers, **values) as stack:
            click.echo(_welcome(stack, stack.create_mailbox("acme/invoices", "--whitelist", SUPPLIER)))
            while True:
                time.sleep(3600)
    except StackError as error:
        raise click.ClickException(str(error)) from None


def _welcome(stack: Stack, address: str) -> str:
    settings = stack.settings
    residents = "\n".join(f"  {each.name:<11} {each.health_url}/ready" for each in (stack.handler, *stack.workers))
    logs = " ".join(str(process.log_file) for process in (stack.postfix, stack.handler, *stack.workers))
    return f"""
  SMTP        {LOOPBACK}:{stack.postfix.port} (Postfix, by {settings.transport}; it sends nothing outward)
  PostgreSQL  {settings.database_url}
  RabbitMQ    {settings.amqp_url}
  Redis       {settings.redis_url}
  S3          {settings.s3_endpoint} ({stack.s3.kind}; its keys are in the config file)
{residents}
  Config      {stack.config_file}
  Mailbox     {address} (takes mail from {SUPPLIER})

Try, in another terminal:

  export MAILCHUTE_CONFIG={stack.config_file} PATH={shlex.quote(str(Installation().mailchute.parent))}:$PATH
  swaks --server {LOOPBACK}:{stack.postfix.port} --from billing@{SUPPLIER} --to {address} \\
        --suppress-data --attach-name invoice.pdf --attach @YOUR-INVOICE.pdf
  mailchute mail list
  mailchute documents list
  tail -f {logs}

Ctrl-C stops everything and removes its data."""


if __name__ == "__main__":
    main(prog_name="scripts/stack")

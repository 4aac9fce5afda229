"""What scripts/faults runs."""

import shutil
import signal
import sys
from pathlib import Path

import click

from faults.plan import full_plan, short_plan
from faults.run import Report, impatient_stack, run_faults
from stack.machine import StackError
from stack.whole import Stack

_EXAMPLES = 5


@click.command()
@click.option("--transport", type=click.Choice(["pipe", "lmtp"]), default="pipe", show_default=True)
@click.option("--seed", default=1, show_default=True, help="Decides the mail and the order of the faults.")
@click.option("--mails", type=click.IntRange(1), help="Default: 2000, and 150 with --short.")
@click.option("--short", is_flag=True, help="Four rounds of faults, as in CI.")
@click.option(
    "--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep each process's log in this folder."
)
def main(transport: str, seed: int, mails: int | None, short: bool, logs: Path | None) -> None:
    """Send mail through the real stack while its parts fail. Exits 1 if any is lost, doubled or bounced."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    plan, mails = (short_plan(seed), mails or 150) if short else (full_plan(seed), mails or 2000)
    _say(f"Starting the stack: {mails} mails by {transport}, seed {seed}")
    try:
        with impatient_stack(transport) as stack:
            if not stack.s3.survives_restart:
                _say(f"S3 will only be frozen, as {stack.s3.kind} forgets everything when it stops")
            try:
                report = run_faults(stack, plan, mails, seed, _say)
            finally:
                _keep_logs(stack, logs)
    except (StackError, TimeoutError) as error:
        raise click.ClickException(str(error) or "Postfix took no mail, although every fault was over.") from None
    _print(report)
    sys.exit(0 if report.passed else 1)


def _say(text: str) -> None:
    click.echo(f"==> {text}", err=True)


def _keep_logs(stack: Stack, folder: Path | None) -> None:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for process in stack.processes:
            shutil.copyfile(process.log_file, folder / f"{process.name}.log")


def _print(report: Report) -> None:
    for name, count in report.counts.items():
        click.echo(f"{count:>6} {name}")
    for name, cases in report.faults.items():
        click.echo(f"{len(cases):>6} {name}" + "".join(f"\n         {case}" for case in cases[:_EXAMPLES]))
    click.echo("Passed." if report.passed else "FAILED.")


if __name__ == "__main__":
    main(prog_name="scripts/faults")

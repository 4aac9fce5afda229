"""`mailchute reconcile`."""

import sys

import click

from mailchute.errors import NotFound
from mailchute.mailboxes.directory import list_mailboxes
from mailchute.stores import Stores
from mailchute_console.context import open_stores, operator
from mailchute_console.output import json_option, print_json, progress_bar, remark, say
from mailchute_worker.operations.findings import Tally
from mailchute_worker.operations.reconcile import Reconciliation
from mailchute_worker.processing import Processor


@click.command()
@click.option("--repair", is_flag=True, help="Mend what can be mended from the raw store.")
@click.option("--verify", is_flag=True, help="Also read every copy, note and document.")
@json_option
def reconcile(repair: bool, verify: bool, as_json: bool) -> None:
    """Compare raw store, records, document objects and outbox. Exits 1 if anything is left that disagrees."""
    stores = open_stores()
    job = Reconciliation(Processor(stores), operator(), repair=repair, verify=verify)
    found = repaired = repairable = 0
    with progress_bar() as progress:
        for finding in progress.track(job.run(), description="Comparing"):
            found, repaired = found + 1, repaired + finding.repaired
            repairable += finding.mend is not None and not finding.repaired
            if as_json:
                print_json([finding.as_json()])
            else:
                say(f"{finding.problem}  {finding.subject}  {finding.detail}{' Repaired.' * finding.repaired}")
    if not (found or job.tally.copies):
        _refuse_if_empty(stores)
    advice = f" `mailchute reconcile --repair` mends {repairable}." if repairable else ""
    (remark if as_json else say)(_summary(job.tally, found, repaired) + advice)
    sys.exit(1 if found > repaired or job.tally.outage else 0)


def _summary(tally: Tally, found: int, repaired: int) -> str:
    waiting = f" ({tally.waiting} waiting for a worker)" if tally.waiting else ""
    counted = f"Stored copies: {tally.copies}{waiting}. Documents: {tally.documents}."
    verdicts = [
        found and f"Disagreements: {found}. Repaired: {repaired}.",
        tally.unproved and f"{tally.unproved} not proved yet; run again when the queue is empty.",
        tally.outage and f"Queued jobs were not checked, as {tally.outage}",
    ]
    return f"{counted} {' '.join(str(each) for each in verdicts if each) or 'Everything agrees.'}"


def _refuse_if_empty(stores: Stores) -> None:
    """A mistyped folder or bucket agrees with itself."""
    with stores.database.read() as connection:
        if not list_mailboxes(connection):
            raw, database = (
                stores.settings.s3_raw_bucket or stores.settings.embedded_dir,
                connection.engine.url.database,
            )
            raise NotFound(f"The stores are empty: no mail in {raw}, and no mailbox in {database}. Check the settings.")

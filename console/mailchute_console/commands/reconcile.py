"""`mailchute reconcile`."""

import sys

import click

from mailchute_console.context import open_stores, operator
from mailchute_console.output import json_option, print_json, progress_bar, remark, say
from mailchute_worker.operations.reconcile import Reconciliation
from mailchute_worker.processing import Processor


@click.command()
@click.option("--repair", is_flag=True, help="Mend what can be mended from the raw store.")
@click.option("--verify", is_flag=True, help="Also read every document, and compare its SHA-256.")
@json_option
def reconcile(repair: bool, verify: bool, as_json: bool) -> None:
    """Compare raw store, records, document objects and outbox. Exits 1 if anything is left that disagrees."""
    job = Reconciliation(Processor(open_stores()), operator(), repair=repair, verify=verify)
    found = repaired = repairable = 0
    with progress_bar() as progress:
        for finding in progress.track(job.run(), description="Comparing"):
            found, repaired = found + 1, repaired + finding.repaired
            repairable += finding.mend is not None and not finding.repaired
            if as_json:
                print_json([finding.as_json()])
            else:
                say(f"{finding.problem}  {finding.subject}  {finding.detail}{' Repaired.' * finding.repaired}")
    tally = job.tally
    counted = f"Stored copies: {tally.copies} ({tally.waiting} waiting for a worker). Documents: {tally.documents}."
    verdict = f"Disagreements: {found}. Repaired: {repaired}." if found else "Everything agrees."
    advice = f" `mailchute reconcile --repair` mends {repairable}." if repairable else ""
    (remark if as_json else say)(f"{counted} {verdict}{advice}")
    sys.exit(1 if found > repaired else 0)

"""What `mail erase` and `prune` share: their options, the question before, and the account after."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from mailchute.errors import BadInput
from mailchute.queries.listing import SHORT_ID
from mailchute_console.options import all_of
from mailchute_console.output import json_option, print_json, remark, say, when

if TYPE_CHECKING:
    from mailchute_worker.operations.eraser import Erasure

_SHOWN_BEFORE_ASKING = 10

erasing_options = all_of(
    click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing."),
    click.option("-y", "--yes", is_flag=True, help="Do not ask. A script needs this."),
    json_option,
)


def confirm_erasing(planned: Iterable[Erasure], runs: int = 0) -> None:
    """Returns only if there is nothing to erase, or a person at a terminal agrees."""
    counts = Counter[str]()
    for erasure in planned:
        if _count(erasure, counts) <= _SHOWN_BEFORE_ASKING:
            remark(_line(erasure))
    if counts["mails"] or runs:
        remark(_summary("To be erased", counts))
        show_runs("To be removed", runs)
        if not sys.stdin.isatty():
            raise BadInput("Nothing was erased, since it cannot be undone. Pass --yes to go ahead.")
        click.confirm("This cannot be undone. Erase?", abort=True, err=True)


def show_erasures(erasures: Iterable[Erasure], as_json: bool, *, dry_run: bool = False) -> None:
    counts = Counter[str]()
    for erasure in erasures:
        _count(erasure, counts)
        if as_json:
            print_json([erasure.as_json() | {"dry_run": dry_run}])
        else:
            say(_line(erasure))
    remark(_summary("Would be erased" if dry_run else "Erased", counts))


def show_runs(verb: str, runs: int) -> None:
    if runs:
        remark(f"{verb}: {runs} finished run(s).")


def _count(erasure: Erasure, counts: Counter[str]) -> int:
    counts.update(mails=1, removed=erasure.documents_removed, kept=erasure.documents_kept)
    return counts["mails"]


def _line(erasure: Erasure) -> str:
    if (mail := erasure.mail) is None:
        return f"{erasure.mail_id[:SHORT_ID]}  no record"
    about = mail.id[:SHORT_ID], when(mail.received_at), mail.mailbox, mail.status, mail.from_address, mail.subject[:60]
    return "  ".join(filter(None, about))


def _summary(verb: str, counts: Counter[str]) -> str:
    kept = f" Documents that stay, as other mail links to them: {counts['kept']}." if counts["kept"] else ""
    return f"{verb}: {counts['mails']} mail(s) and {counts['removed']} document(s).{kept}"

"""The runs and work items on a mailbox's page."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from mailchute.mailboxes.model import Mailbox
from mailchute.queries.listing import Filter
from mailchute.queries.runs import list_runs
from mailchute.queries.work_items import list_work_items
from mailchute.vocabulary import Output
from mailchute_console.web.visit import MailboxName, ThisVisit, Visit
from mailchute_worker.handoff.by_hand import retry_run, start_run

router = APIRouter()
_SHOWN = 20


def handoff_of(visit: Visit, mailbox: Mailbox) -> dict[str, Any]:
    if mailbox.output is Output.DOCUMENTS:
        return {}
    wanted = Filter(visit.org, mailbox.name)
    with visit.stores.database.read() as connection:
        return {"runs": list_runs(connection, wanted, _SHOWN), "items": list_work_items(connection, wanted, _SHOWN)}


@router.post("/mailboxes/{org}/{name}/runs")
def start(visit: ThisVisit, full_name: MailboxName, mail: Annotated[str | None, Form()] = None) -> Response:
    start_run(visit.stores, full_name, visit.org, mail)
    return visit.done("The run starts in a moment.")


@router.post("/runs/{run_id}/retry")
def retry(visit: ThisVisit, run_id: str) -> Response:
    retry_run(visit.stores.database, run_id, visit.org)
    return visit.done("The run is tried again in a moment.")

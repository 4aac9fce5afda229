"""Mail by day, and the work that waits."""

import math
from collections import Counter

from fastapi import APIRouter, Response

from mailchute.errors import Unavailable
from mailchute.queries.overview import mail_by_day
from mailchute.queries.status import attention, backlog
from mailchute.vocabulary import Status
from mailchute_console.web.visit import ThisVisit

router = APIRouter()
_DAYS = 30
_GRID_LINES = 4


@router.get("/overview")
def overview(visit: ThisVisit) -> Response:
    with visit.stores.database.read() as connection:
        days, counts = mail_by_day(connection, visit.org, _DAYS), attention(connection, visit.org)
    try:
        work = [each for each in backlog(visit.stores, visit.org) if each.waiting or each.running]
    except Unavailable:
        work = None  # the chart needs no RabbitMQ
    step = _round_step(max(day.total() for day in days.values()) / _GRID_LINES)
    chart = {"days": days, "step": step, "lines": _GRID_LINES, "statuses": list(Status)}
    return visit.page("overview.html", totals=sum(days.values(), Counter()), counts=counts, work=work, **chart)


def _round_step(least: float) -> int:
    power = 10 ** int(math.log10(max(least, 1)))
    return next(int(step * power) for step in (1, 2, 3, 5, 10) if step * power >= least)

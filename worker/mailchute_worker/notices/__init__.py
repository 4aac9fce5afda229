"""Mail that mailchute sends: notices to a mailbox's people, and receipts to senders."""

from mailchute_worker.processing import Processor
from mailchute_worker.running.work import Work


def notice_work(processor: Processor) -> list[Work]:
    return []

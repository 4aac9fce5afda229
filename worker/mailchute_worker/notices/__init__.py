"""Mail that mailchute sends: notices to a mailbox's people, and receipts to senders.

Each is a kind of task with threads of its own, so a slow or failing relay delays nothing else.
"""

from functools import partial

from mailchute.events import NOTICE
from mailchute_worker.notices.gathering import TELL, gather, tell
from mailchute_worker.notices.receipts import send_receipt
from mailchute_worker.processing import Processor
from mailchute_worker.processing.announcing import RECEIPT
from mailchute_worker.running.work import Work, one_by_one

_THREADS = 4
_RECEIPT_ATTEMPTS = 56  # about a day


def notice_work(processor: Processor) -> list[Work]:
    answer = one_by_one(partial(send_receipt, processor))
    return [
        Work(NOTICE, one_by_one(partial(gather, processor.stores))),
        Work(TELL, one_by_one(partial(tell, processor.stores)), _THREADS),
        Work(RECEIPT, answer, _THREADS, attempts=_RECEIPT_ATTEMPTS, longest_wait=1800),
    ]

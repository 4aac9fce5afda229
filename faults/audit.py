"""Compares what suppliers were promised with what there is. Records are read through the command, as users do."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from faults.letters import Letter
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.rabbitmq import Delivery
from stack.whole import Stack

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Evidence:
    mail: list[Record]
    documents: list[Record]
    stored: dict[str, str]  # for each document's id, the SHA-256 of its object
    conversion_jobs: list[str]  # a document's id for each


def gather(stack: Stack, stores: Stores) -> Evidence:
    documents = stack.json("documents", "list")
    objects = ((each["id"], stores.documents.get(each["key"])) for each in documents)
    stored = {document_id: hashlib.sha256(content).hexdigest() for document_id, content in objects if content}
    return Evidence(stack.json("mail", "list"), documents, stored, conversion_jobs(stores))


def lost(accepted: Sequence[Letter], found: Evidence) -> list[str]:
    processed = {(mail["mailbox"], mail["subject"]) for mail in found.mail if mail["status"] == "processed"}
    intact = {_file(each) for each in found.documents if found.stored.get(each["id"]) == each["sha256"]}
    with_job = set(found.conversion_jobs)
    return [
        *(
            letter.subject
            for letter in dict.fromkeys(accepted)
            if (letter.mailbox, letter.subject) not in processed
            or not intact.issuperset((letter.mailbox, file) for file in letter.files)
        ),
        *(f"the conversion job of {each['id']}" for each in found.documents if each["id"] not in with_job),
    ]


def doubled(accepted: Sequence[Letter], found: Evidence) -> list[str]:
    """Also whatever nobody sent, such as a file that was cut short."""
    sent_by = {(letter.mailbox, letter.subject): letter.files for letter in accepted}
    files_of = {mail["id"]: sent_by.get((mail["mailbox"], mail["subject"]), ()) for mail in found.mail}
    mail = _beyond(((each["mailbox"], each["subject"]) for each in found.mail), sent_by)
    own = [each for each in found.documents if each["sha256"] in files_of.get(each["mail_id"], ())]
    documents = _beyond(map(_file, found.documents), map(_file, own))
    jobs = set(found.conversion_jobs) - {each["id"] for each in found.documents}
    return [*mail, *documents, *(f"a conversion job for the unknown {each}" for each in sorted(jobs))]


def _file(document: Record) -> tuple[str, str]:
    return document["mailbox"], document["sha256"]


def _beyond(found: Iterable[tuple[str, str]], once_each: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{name} in {mailbox}" for mailbox, name in (Counter(found) - Counter(set(once_each))).elements()]


def conversion_jobs(stores: Stores) -> list[str]:
    assert stores.broker
    waiting, deliveries, jobs = stores.broker.waiting(Queue.CONVERSION), SimpleQueue[Delivery](), []
    with closing(stores.broker.subscribe(Queue.CONVERSION, 200, deliveries.put)):
        for _ in range(waiting):
            delivery = deliveries.get(timeout=60)
            jobs.append(json.loads(delivery.body)["data"]["id"])
            delivery.ack()
    return jobs

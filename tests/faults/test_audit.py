"""The audit notices each way in which a run can go wrong."""

from dataclasses import replace

import pytest

from faults.audit import Evidence, doubled, lost
from faults.letters import Letter, with_retries, write_letters
from faults.plan import EVERY_FAULT, full_plan

SENT = [Letter("one", "a/b", ("x", "terms"), b"1"), Letter("two", "a/b", ("terms",), b"2")]
MAIL = [{"id": subject, "mailbox": "a/b", "subject": subject, "status": "processed"} for subject in ("one", "two")]
DOCUMENTS = [{"id": file, "mail_id": "one", "mailbox": "a/b", "sha256": file} for file in ("x", "terms")]
RIGHT = Evidence(MAIL, DOCUMENTS, {"x": "x", "terms": "terms"}, ["x", "x", "terms"])


def test_retries_shared_files_and_repeated_jobs_are_in_order():
    assert lost(SENT * 2, RIGHT) == doubled(SENT * 2, RIGHT) == []


@pytest.mark.parametrize(
    "damage",
    [
        {"mail": MAIL[:1]},
        {"mail": [MAIL[0], MAIL[1] | {"status": "failed"}]},
        {"documents": DOCUMENTS[1:]},
        {"stored": {"x": "cut short", "terms": "terms"}},
        {"conversion_jobs": ["x"]},
    ],
)
def test_a_loss_is_noticed(damage):
    assert len(lost(SENT, replace(RIGHT, **damage))) == 1


@pytest.mark.parametrize(
    "damage",
    [
        {"mail": [*MAIL, MAIL[0] | {"id": "again"}]},
        {"documents": [*DOCUMENTS, DOCUMENTS[0] | {"id": "again"}]},
        {"documents": [*DOCUMENTS, DOCUMENTS[0] | {"id": "half", "sha256": "cut short"}]},
        {"documents": [DOCUMENTS[0] | {"mail_id": "two"}, DOCUMENTS[1]]},
        {"conversion_jobs": ["x", "terms", "rolled back"]},
    ],
)
def test_anything_extra_is_noticed(damage):
    assert len(doubled(SENT, replace(RIGHT, **damage))) == 1


def test_the_seed_decides_the_mail_and_the_plan():
    def run(seed):
        return with_retries(write_letters(20, ["a/b"], seed), seed), full_plan(seed)

    assert run(1) == run(1)
    assert all(ours != theirs for ours, theirs in zip(run(1), run(2), strict=True))
    assert {each.faults for each in full_plan(1)} >= {(fault,) for fault in EVERY_FAULT}

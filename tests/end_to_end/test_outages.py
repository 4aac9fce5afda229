"""Whatever is down, a mail that got 250 waits somewhere and arrives once."""

import re

import pytest

from stack.machine import wait_until
from tests.end_to_end.doors import DOORS, through
from tests.end_to_end.supplier import invoice, pdf, refusal, sha256


class Letter:
    def __init__(self, mailbox, subject):
        self.mailbox, self.subject, self.file = mailbox, subject, pdf()
        self.postfix = mailbox.stack.postfix
        self.queue_id = mailbox.send(invoice(subject, self.file))

    def first_outcome(self):
        line = rf"{self.queue_id}: to=.* status=(\w+)"
        return wait_until(lambda: re.search(line, self.postfix.log), f"a try at {self.subject!r}")[1]

    def wait_until_deferred(self):
        """The reason that Postfix keeps, and would show the sender in the end."""

        def reasons():
            ours = (mail for mail in self.postfix.queue() if mail["queue_id"] == self.queue_id)
            return [mail["recipients"][0]["delay_reason"] for mail in ours if mail["queue_name"] == "deferred"]

        (reason,) = wait_until(reasons, f"{self.subject!r} to be deferred")
        assert "Traceback" not in reason
        return reason

    def assert_arrives_once(self):
        (mail,) = self.mailbox.wait_for(self.subject)
        documents = [document for document in self.mailbox.documents() if document["mail_id"] == mail["id"]]
        assert [document["sha256"] for document in documents] == [sha256(self.file)]
        assert "status=bounced" not in self.postfix.log


@pytest.mark.parametrize("service", ["s3", "rabbitmq"])
def test_mail_waits_in_postfix_for(stack, mailbox, service):
    getattr(stack, service).kill()
    letters = []
    for door in DOORS:
        with through(door, stack):
            letters.append(Letter(mailbox, f"{service} down, {door}"))
            letters[-1].wait_until_deferred()
    getattr(stack, service).start()
    for letter in letters:
        letter.assert_arrives_once()


def test_mail_arrives_at_once_without_redis(stack, mailbox):
    stack.redis.stop()
    for door in DOORS:
        with through(door, stack):
            letter = Letter(mailbox, f"redis down, {door}")
            assert letter.first_outcome() == "sent"
            letter.assert_arrives_once()


def test_mail_is_accepted_without_postgresql(stack, mailbox):
    Letter(mailbox, "before postgres went").assert_arrives_once()
    stack.postgres.stop()
    letters = []
    for door in DOORS:
        with through(door, stack):
            letters.append(Letter(mailbox, f"postgres down, {door}"))
            assert letters[-1].first_outcome() == "sent"
    stack.postgres.start()
    for letter in letters:
        letter.assert_arrives_once()


def test_an_address_that_cannot_be_looked_up_gets_451(stack, mailbox):
    stack.postgres.stop()
    assert refusal(stack, f"never-asked-for@{stack.settings.domain}").startswith("451 ")
    stack.handler.stop()
    assert refusal(stack, mailbox.address).startswith("451 ")


def test_mail_waits_while_the_config_is_broken(stack, mailbox):
    with stack.pipe_on_its_own():
        stack.config_file.write_text("databse_url = 'postgresql://'\n")
        try:
            letter = Letter(mailbox, "broken config")
            letter.wait_until_deferred()
        finally:
            stack.configure()
        letter.assert_arrives_once()


def test_a_command_that_crashes_bounces_nothing_and_tells_the_sender_nothing(stack, mailbox):
    master_cf = stack.postfix.config_dir / "master.cf"
    master_cf.write_text(master_cf.read_text().replace(" -I -S ", " -I -S -c 1/0 "))
    try:
        stack.postfix.make_private()
        stack.postfix.restart()
        letter = Letter(mailbox, "crashing command")
        assert letter.wait_until_deferred() == "Command died with status 1"
    finally:
        stack.configure()
        stack.postfix.restart()
    letter.assert_arrives_once()


def test_deferred_mail_outlives_postfix_and_the_handler(stack, mailbox):
    stack.s3.kill()
    letter = Letter(mailbox, "everything killed")
    letter.wait_until_deferred()
    for process in (stack.postfix, stack.handler, *stack.workers):
        process.kill()
    stack.start()
    letter.assert_arrives_once()


def test_a_worker_stops_cleanly_and_its_jobs_wait_for_the_next(stack, mailbox):
    stack.workers[0].stop()
    assert stack.workers[0].exit_status == 0
    letter = Letter(mailbox, "no worker")
    assert letter.first_outcome() == "sent"
    stack.workers[0].start()
    letter.assert_arrives_once()

from stack.machine import wait_until
from stack.whole import running_stack
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256
from tests.stack_fixtures import skipped_if_missing


def test_a_mail_of_40_mb_goes_through_once_the_limit_is_raised(services):
    file = pdf(30_000_000)
    with skipped_if_missing(), running_stack(services, convert=False, max_mail_bytes="48MB") as stack:
        stack.send(invoice("Scans", file), SENDER, stack.create_mailbox("acme/scans", "--output", "inbox"))
        [document] = wait_until(lambda: stack.json("documents", "list"), "the document")
    assert document["sha256"] == sha256(file)

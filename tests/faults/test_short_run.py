import pytest

from faults.plan import short_plan
from faults.run import impatient_stack, run_faults
from tests.stack_fixtures import skipped_if_missing


@pytest.mark.parametrize(("transport", "seed"), [("pipe", 1), ("lmtp", 2)])
def test_nothing_is_lost_doubled_or_bounced(services, transport, seed):
    with skipped_if_missing(), impatient_stack(transport, services) as stack:
        report = run_faults(stack, short_plan(seed), 80, seed, print)
    assert report.faults == {"lost": [], "doubled": [], "bounced": [], "stuck": [], "crashed": []}
    assert report.counts["mails"] == report.counts["mail records"] == 80
    assert report.counts["deferrals in Postfix"] > 0  # the faults did meet mail

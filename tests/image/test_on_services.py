"""The roles together, set up by variables alone, as Compose and Kubernetes run them."""

import smtplib

import httpx
import pytest

from stack.machine import url_answers, wait_until
from stack.smtp import send
from tests.conversion import samples
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256
from tests.image.container import COMPOSE, Container
from tests.image.mta import Mta

MESSAGES_PER_MINUTE = 8

HALF_RECEIVED = "/var/spool/postfix/incoming/811780.11150"  # what a kill leaves of a mail that had no queue id yet


@pytest.fixture(scope="module")
def worker(variables):
    migrate = Container("migrate", variables=variables, user=COMPOSE["migrate"]["user"])
    try:
        migrate.start(wait=False)
        assert migrate.wait() == 0
    finally:
        migrate.remove()
    with Container("worker", variables=variables, user=COMPOSE["worker"]["user"]) as worker:
        yield worker


@pytest.fixture(scope="module")
def address(worker):
    return worker.json("mailbox", "create", "acme/invoices", "--whitelist", "vendor.example")[0]["address"]


@pytest.fixture(scope="module")
def mta(variables, address):
    mta = Mta(variables | {"MAILCHUTE_MESSAGES_PER_MINUTE": MESSAGES_PER_MINUTE})
    mta.install_new_certificate()
    with mta:
        yield mta


def document_of(worker, file):
    def find():
        return [document for document in worker.json("documents", "list") if document["sha256"] == sha256(file)]

    [document] = wait_until(find, "the document")
    return document


def test_mail_sent_over_starttls_becomes_a_converted_document(mta, worker, address):
    file = samples.pdf([["Invoice for one gearbox"]])
    queue_id = mta.send(invoice("over TLS", file), address)

    document = document_of(worker, file)
    assert (document["mailbox"], document["name"]) == ("acme/invoices", "invoice.pdf")
    assert "using TLSv1.3" in worker.inside("mailchute", "mail", "raw", document["mail_id"])
    assert any(queue_id in line and "status=sent" in line for line in mta.log.splitlines())
    wait_until(lambda: worker.json("mail", "list", "--text", "gearbox"), "a word that only Docling can have read")


def test_doctor_finds_the_running_mta_in_order(mta):
    findings = {finding["check"]: finding["status"] for finding in mta.json("doctor")}
    assert [findings[check] for check in ("postfix", "postfix settings", "handler", "postfix access")] == ["ok"] * 4


@pytest.mark.parametrize(
    "recipient", ["someone@elsewhere.example", "someone%elsewhere.example@in.example", "someone@sub.in.example"]
)
def test_it_relays_nothing_even_from_its_own_machine(mta, recipient):
    with mta.connect("127.0.0.3") as smtp, pytest.raises(smtplib.SMTPResponseException) as refused:
        send(smtp, invoice("relay"), SENDER, recipient)
    assert refused.value.smtp_code in (550, 554)


def test_the_rate_limit_holds_one_client_back_and_no_other(mta):
    def replies_to(client_address, count):
        with mta.connect(client_address) as smtp:
            smtp.ehlo()
            return [(smtp.mail(SENDER)[0], smtp.rset())[0] for _ in range(count)]

    assert replies_to("127.0.0.4", MESSAGES_PER_MINUTE + 1) == [250] * MESSAGES_PER_MINUTE + [450]
    assert replies_to("127.0.0.5", 1) == [250]


def test_mail_is_handled_without_root_and_only_that_user_reads_the_secrets(mta, variables):
    assert set(mta.process("handler").uids()) == {10001}
    secret = variables["AWS_SECRET_ACCESS_KEY"]
    [file] = mta.inside("grep", "-rlsF", "-D", "skip", secret, "/run", "/etc", "/var/spool", "/tmp").split()
    assert mta.inside("stat", "-c", "%U:%G %a", file) == "root:mailchute 640"
    assert secret not in mta.log + mta.inside("mailchute", "config")


def test_the_pipe_command_reaches_the_services_from_postfixs_bare_environment(mta, worker, address):
    file = pdf()
    mta.inside("mv", "/run/mailchute/pipe.sock", "/run/mailchute/hidden.sock")
    try:
        mta.send(invoice("on its own", file), address)
        document_of(worker, file)
    finally:
        mta.inside("mv", "/run/mailchute/hidden.sock", "/run/mailchute/pipe.sock")


def test_mail_queued_during_an_outage_is_delivered_by_a_later_container(mta, worker, address, services):
    before, after = pdf(), pdf()
    services.rabbitmq.control("stop_app")
    try:
        mta.send(invoice("before the restart", before), address)
        mta.stop()
        assert mta.exit_status == 0
        mta.start()  # even in the outage
        mta.send(invoice("after the restart", after), address)
        assert not url_answers(f"{mta.url}/ready")
        assert len(mta.queue()) == 2
        mta.inside("install", "-o", "postfix", "-m", "600", "/dev/null", HALF_RECEIVED)
        mta.kill()
    finally:
        services.rabbitmq.control("start_app")
    mta.start()
    mta.inside("postqueue", "-f")  # rather than wait for Postfix's own retry

    assert document_of(worker, before)["id"] != document_of(worker, after)["id"]
    wait_until(lambda: not mta.queue(), "the queue to empty")


def test_the_web_role_serves_and_stops(worker, variables, own):
    web = own(Container("web", variables=variables, user=COMPOSE["web"]["user"]))
    web.start()
    web.inside(*COMPOSE["web"]["healthcheck"]["test"][1:-1], f"{web.url}/ready")
    assert "text/html" in httpx.get(web.url, follow_redirects=True, trust_env=False).headers["content-type"]
    web.stop()
    assert web.exit_status == 0


def test_the_worker_stops_cleanly(worker):
    worker.stop()
    assert worker.exit_status == 0
    assert "worker stopped" in worker.log
    worker.start()

"""What the entrypoint refuses, and how it looks after its children and the certificate."""

import smtplib

import pytest

from stack.machine import wait_until
from stack.smtp import send
from tests.end_to_end.supplier import SENDER, invoice, pdf, sha256
from tests.image.container import Container
from tests.image.mta import Mta

EMBEDDED = {"MAILCHUTE_DATA_DIR": "/var/lib/mailchute"}


def refusal_of(container):
    container.start(wait=False)
    assert container.wait() == 1
    assert "Traceback" not in container.log
    return container.log


@pytest.mark.parametrize("command", ["mta", "worker", "web", "migrate", "mailbox create a/b", "worker --drain"])
def test_embedded_stores_need_a_data_folder(own, command):
    container = own(Mta({}) if command == "mta" else Container(*command.split(), variables={}))
    assert "No stores are set" in refusal_of(container)


@pytest.mark.parametrize("command", ["--help", "--version", "config", "worker --help", "mailbox create --help"])
def test_some_commands_need_no_stores(own, command):
    container = own(Container(*command.split(), variables={}))
    container.start(wait=False)
    assert container.wait() == 0


def test_a_data_folder_of_another_user_is_named_with_its_fix(own):
    refusal = refusal_of(own(Container("mailbox", "list", variables={"MAILCHUTE_DATA_DIR": "/usr/share"})))
    assert "/usr/share" in refusal
    assert "chown 10001" in refusal


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"MAILCHUTE_DOMIAN": "in.example"}, "Did you mean MAILCHUTE_DOMAIN?"),
        ({"MAILCHUTE_REQUIRE_TLS": "yes"}, "there is no certificate"),
        ({"MAILCHUTE_TLS_CERTIFICATE": "/missing.pem"}, "/missing.pem"),
    ],
)
def test_bad_settings_stop_the_start(own, variables, cause):
    assert cause in refusal_of(own(Mta(EMBEDDED | variables)))


def test_a_key_of_another_certificate_stops_the_start(own):
    mta = own(Mta(EMBEDDED))
    mta.install_new_certificate()
    mta.install(mta.issue_certificate()[1], "tls.key")
    assert "belong together" in refusal_of(mta)


def test_embedded_stores_on_a_new_volume_with_lmtp_and_required_tls(own):
    mta = own(Mta({"MAILCHUTE_DATA_DIR": "/data", "MAILCHUTE_REQUIRE_TLS": "true", "MAILCHUTE_TRANSPORT": "lmtp"}))
    mta.variables["MAILCHUTE_CONVERT"] = "false"
    mta.mount("data", "/data")
    mta.install_new_certificate(("fullchain.pem", "privkey.pem"))
    mta.start()
    address, file = mta.json("mailbox", "create", "acme/invoices")[0]["address"], pdf()

    with mta.connect() as smtp, pytest.raises(smtplib.SMTPResponseException, match="Must issue a STARTTLS"):
        send(smtp, invoice("in the clear"), SENDER, address)
    mta.send(invoice("over TLS", file), address)
    wait_until(lambda: "status=sent" in mta.log, "the delivery")
    mta.inside("mailchute", "worker", "--drain")

    assert [document["sha256"] for document in mta.json("documents", "list")] == [sha256(file)]
    assert mta.inside("find", "/data", "!", "-user", "mailchute") == ""


def test_it_takes_up_a_first_and_a_renewed_certificate_but_never_half_of_one(own):
    mta = own(Mta(EMBEDDED | {"MAILCHUTE_CONNECTIONS_PER_MINUTE": 0}))
    mta.start()
    with mta.connect() as smtp:
        smtp.ehlo()
        assert not smtp.has_extn("starttls")
    mta.install_new_certificate()
    wait_until(mta.offers_its_certificate, "the first certificate")

    complaints = mta.log.count("stays as it was")
    renewed, key = mta.issue_certificate()
    mta.install(renewed, "tls.crt")
    wait_until(lambda: mta.log.count("stays as it was") > complaints, "the entrypoint to see half a renewal")
    assert mta.offers_its_certificate()

    mta.install(key, "tls.key")
    mta.certificate = renewed
    wait_until(mta.offers_its_certificate, "the renewed certificate")
    mta.stop()
    assert mta.exit_status == 0
    assert "stopping the Postfix" in mta.log
    assert "handler stopped" in mta.log


@pytest.mark.parametrize(("child", "last_words"), [("handler", "stopping the Postfix"), ("master", "handler stopped")])
def test_it_ends_when_a_child_dies_and_stops_the_other(own, child, last_words):
    mta = own(Mta(EMBEDDED | {"CERTIFICATE_CHECK_SECONDS": 3600}))
    mta.start()
    mta.kill_process(child)
    assert mta.wait(20) == 1
    assert last_words in mta.log

"""The way to the relay."""

import pytest
from aiosmtpd.smtp import AuthResult

from mailchute.settings import Settings
from mailchute_worker.notices.relay import compose, send
from mailchute_worker.running.work import TryAgain
from stack.machine import LOOPBACK, reserve_port
from tests.certificates import serving_tls
from tests.notices.relay_server import running_relay

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")  # aiosmtpd warns about itself


@pytest.fixture
def tls(tmp_path):
    return serving_tls(tmp_path / "chain.pem")


def send_through(url):
    settings, to = Settings(smtp_relay_url=url), ["ap@acme.example"]
    send(settings, compose(settings, "test", to, "Subject", "Text"), "", to)


@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls", "smtp"])
def test_a_password_goes_only_to_a_relay_whose_certificate_is_trusted(scheme, tls, tmp_path, monkeypatch):
    passwords = []

    def log_in(server, session, envelope, mechanism, login):
        passwords.append(login.password)
        return AuthResult(success=True)

    way = {"ssl_context" if scheme == "smtps" else "tls_context": tls}
    with running_relay(authenticator=log_in, auth_require_tls=False, **way) as relay:
        url = f"{scheme}://user:p%40ss@{LOOPBACK}:{relay.port}"
        with pytest.raises(TryAgain, match="certificate verify failed"):
            send_through(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "chain.pem"))
        with pytest.raises(TryAgain, match="Hostname mismatch"):
            send_through(url.replace(LOOPBACK, "localhost"))
        assert (passwords, relay.sent) == ([], [])
        send_through(url)
        assert (passwords, len(relay.sent)) == ([b"p@ss"], 1)


@pytest.mark.parametrize("start", ["smtp+starttls://", "smtp://user:secret@"])
def test_a_relay_that_offers_no_tls_gets_nothing(relay, start):
    with pytest.raises(TryAgain, match="STARTTLS") as failure:
        send_through(relay.url.replace("smtp://", start))
    assert relay.sent == [] and "secret" not in str(failure.value)


def test_a_relay_that_is_down_names_the_setting():
    with pytest.raises(TryAgain, match="MAILCHUTE_SMTP_RELAY_URL"):
        send_through(f"smtp://{LOOPBACK}:{reserve_port()}")

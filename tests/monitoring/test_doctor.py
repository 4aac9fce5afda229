import datetime
import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stack.machine import LOOPBACK, reserve_port


def doctor(system, code=0):
    return system.cli("doctor", "--json", code=code).json


def complaints(findings, level=("warning", "failed")):
    assert all(each["fix"] for each in findings if each["status"] in ("warning", "failed"))
    return {each["check"]: each["detail"] for each in findings if each["status"] in level}


@pytest.fixture(autouse=True)
def _away_from_this_machines_postfix(request, tmp_path):
    for name in {"embedded", "on_postgres", "on_services"} & set(request.fixturenames):
        request.getfixturevalue(name).configure(postfix_config_dir=tmp_path / "postfix", socket_dir=tmp_path / "run")


def test_a_fresh_embedded_setup_is_healthy_and_keeps_no_probe(embedded, tmp_path):
    (tmp_path / "postfix").mkdir()
    (tmp_path / "postfix/master.cf").write_text("# not for mailchute\nsmtp inet n - y - - smtpd\n")
    embedded.configure(convert=True)
    findings = doctor(embedded)
    assert complaints(findings) == {}
    assert {"database", "raw store", "document store", "converter"} <= set(complaints(findings, "ok"))
    assert not list(embedded.settings.embedded_dir.glob("probe*"))


def test_healthy_services_lack_only_a_worker(on_services, s3):
    assert list(complaints(doctor(on_services))) == ["rabbitmq"]
    assert s3.keys(on_services.settings.s3_raw_bucket) == []


def test_a_missing_schema_and_bucket_are_named(on_services, postgres):
    on_services.configure(database_url=postgres.create_database(), s3_document_bucket="misspelt")
    failed = complaints(doctor(on_services, code=1), "failed")
    assert list(failed) == ["database", "document store"]
    assert "mailchute migrate" in failed["database"] and "NoSuchBucket" in failed["document store"]


def test_a_database_user_without_rights_is_told_the_tables(on_postgres):
    with on_postgres.stores.database.write() as connection:
        connection.exec_driver_sql("CREATE ROLE half_granted LOGIN PASSWORD 'x'")
        connection.exec_driver_sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO half_granted")
        connection.exec_driver_sql("REVOKE INSERT ON documents FROM half_granted")
    on_postgres.configure(database_url="postgresql://half_granted:x@" + on_postgres.settings.database_url.split("@")[1])
    assert complaints(doctor(on_postgres, code=1)) == {"database": "This user lacks rights on documents."}


def test_a_refused_connection_or_password_is_told_plainly_and_shows_no_secret(embedded, rabbitmq):
    nobody = f"user:s3cret@{LOOPBACK}:{reserve_port()}"
    embedded.configure(
        database_url=f"postgresql://{nobody}/x", amqp_url=f"amqp://{nobody}", redis_url=f"redis://{nobody}"
    )
    failed = complaints(doctor(embedded, code=1))
    assert all("Connection refused" in failed[name] for name in ("database", "rabbitmq", "redis"))
    assert len(failed["rabbitmq"]) < 100
    embedded.configure(amqp_url=f"amqp://user:s3cret@{LOOPBACK}:{rabbitmq.port}")
    findings = doctor(embedded, code=1)
    assert "ACCESS_REFUSED" in complaints(findings)["rabbitmq"]
    assert "s3cret" not in f"{failed}{findings}"


def test_a_disk_alarm_is_noticed(on_services, rabbitmq):
    rabbitmq.control("set_disk_free_limit", "1000000GB")
    try:
        assert list(complaints(doctor(on_services, code=1), "failed")) == ["rabbitmq"]
    finally:
        rabbitmq.control("set_disk_free_limit", "50MB")


def test_the_postmaster_mailbox_must_exist(embedded):
    embedded.configure(postmaster_mailbox="ops/postmaster")
    assert list(complaints(doctor(embedded, code=1))) == ["postmaster"]
    embedded.mailbox("ops/postmaster")
    assert complaints(doctor(embedded)) == {}


def test_the_relay_is_wanted_tried_and_sent_nothing(embedded):
    class Relay(Sink):
        async def handle_DATA(self, *_):
            sent.append(1)

    sent, port = [], reserve_port()
    embedded.mailbox(notify=["accounts@acme.example"])
    assert "acme/hq" in complaints(doctor(embedded))["relay"]
    embedded.configure(smtp_relay_url=f"smtp://{LOOPBACK}:{port}")
    assert list(complaints(doctor(embedded, code=1))) == ["relay"]
    relay = Controller(Relay(), LOOPBACK, port, server_hostname=socket.gethostname(), ready_timeout=30)
    relay.start()
    try:
        assert (complaints(doctor(embedded)), sent) == ({}, [])
    finally:
        relay.stop()


def test_a_converter_that_cannot_start_fails(embedded):
    embedded.configure(convert=True, convert_memory_bytes=1)
    assert list(complaints(doctor(embedded, code=1))) == ["converter"]


def test_a_password_that_everyone_can_read_is_a_warning(embedded, tmp_path, redis_url):
    (config := tmp_path / "config.toml").write_text(f'redis_url = "{redis_url}"')
    embedded.configure(config=config)
    for mode, expected in (0o644, ["permissions"]), (0o640, []):
        config.chmod(mode)
        assert list(complaints(doctor(embedded))) == expected


def write_certificate(path, days_left):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=mx.acme.example")
    dates = now - datetime.timedelta(90), now + datetime.timedelta(days_left)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    return path


@pytest.mark.parametrize(
    ("days_left", "key", "hostname", "expected"),
    [
        (60, None, "mx.acme.example", []),
        (5, None, None, ["warning"]),
        (-1, None, None, ["failed"]),
        (60, "other.pem", None, ["failed"]),
        (60, "missing.pem", None, ["failed"]),
        (60, None, "other.acme.example", ["warning"]),
    ],
)
def test_the_certificate(embedded, tmp_path, days_left, key, hostname, expected):
    write_certificate(tmp_path / "other.pem", 60)
    certificate = write_certificate(tmp_path / "ours.pem", days_left)
    embedded.configure(tls_certificate=certificate, tls_key=key and tmp_path / key, hostname=hostname)
    findings = [each for each in doctor(embedded, code=int("failed" in expected)) if each["check"] == "certificate"]
    assert [each["status"] for each in findings if each["status"] != "ok"] == expected

from ipaddress import ip_network

import pytest

from mailchute.errors import BadSetting
from mailchute.settings import load_settings


def load(tmp_path, text="", **variables):
    (tmp_path / "config.toml").write_text(text)
    return load_settings(tmp_path / "config.toml", variables)


def test_a_variable_wins_over_the_file(tmp_path):
    text = '\ufeffdomain = "file.example"\r\nmax_parts = 7\r\naws_access_key_id = "key"'
    settings = load(tmp_path, text, MAILCHUTE_DOMAIN="Bücher.Example", MAILCHUTE_MAX_PARTS="", AWS_REGION="eu-west-1")
    assert (settings.domain, settings.max_parts) == ("xn--bcher-kva.example", 7)
    assert settings.aws == {"AWS_ACCESS_KEY_ID": "key", "AWS_REGION": "eu-west-1"}


def test_the_domain_has_a_second_name(tmp_path):
    assert load(tmp_path, EMAIL_DOC_INGESTION_DOMAIN="docs.example").domain == "docs.example"
    assert load(tmp_path, EMAIL_DOC_INGESTION_DOMAIN="docs.example", MAILCHUTE_DOMAIN="a.example").domain == "a.example"


def test_lists_as_people_type_them(tmp_path):
    settings = load(
        tmp_path, MAILCHUTE_TRUSTED_RELAYS="192.0.2.1, 10.0.0.0/8", MAILCHUTE_DNS_SERVERS="127.0.0.1:5353 ::1,[::1]:54"
    )
    assert settings.trusted_relays == (ip_network("192.0.2.1"), ip_network("10.0.0.0/8"))
    assert settings.dns_servers == (("127.0.0.1", 5353), ("::1", 53), ("::1", 54))


@pytest.mark.parametrize(
    ("text", "variables", "complaint"),
    [
        ('databse_url = "x"', {}, r"databse_url in .*config.toml. Did you mean database_url\?"),
        ("", {"MAILCHUTE_REDIS": "x"}, r"MAILCHUTE_REDIS. Did you mean MAILCHUTE_REDIS_URL\?"),
        ("domain = ", {}, "config.toml is not valid TOML"),
        ('max_parts = "many"', {}, "max_parts in .*config.toml"),
        ("", {"MAILCHUTE_DOMAIN": "a b"}, "MAILCHUTE_DOMAIN: 'a b' is not a domain"),
        ("", {"MAILCHUTE_REDIS_URL": "localhost:6379"}, "must start with redis://"),
        ("", {"MAILCHUTE_AMQP_URL": "amqp://h"}, "Set MAILCHUTE_DATABASE_URL, .* or set MAILCHUTE_DATA_DIR"),
        ("", {"MAILCHUTE_S3_ENDPOINT": "http://h"}, "only some services"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, variables, complaint):
    with pytest.raises(BadSetting, match=complaint):
        load(tmp_path, text, **variables)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(BadSetting, match=r"nowhere\.toml: No such file"):
        load_settings(environ={"MAILCHUTE_CONFIG": str(tmp_path / "nowhere.toml")})


def test_no_password_is_shown(tmp_path):
    with pytest.raises(BadSetting) as refused:
        load(tmp_path, MAILCHUTE_DATABASE_URL="postgresql://user:sec/ret@host/name")
    settings = load(tmp_path, MAILCHUTE_REDIS_URL="redis://:secret@host", AWS_SECRET_ACCESS_KEY="secret")
    assert "sec" not in str(refused.value)
    assert "secret" not in repr(settings)


def test_the_variables_that_kubernetes_makes_for_services_are_no_settings(tmp_path):
    links = {"MAILCHUTE_WEB_SERVICE_HOST": "10.0.0.1", "MAILCHUTE_HTTP_PORT": "tcp://10.0.0.1:80"}
    assert load(tmp_path, **links, MAILCHUTE_PORT_25_TCP_PROTO="tcp").http_port == 8025

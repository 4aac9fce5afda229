"""`mailchute config`, which carries settings past Postfix's stripped environment."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from mailchute.settings import Settings, load_settings
from mailchute.settings.writing import masked_toml, write_settings
from stack.installation import Installation

VARIABLES = {
    "EMAIL_DOC_INGESTION_DOMAIN": "Büro.example",
    "MAILCHUTE_DATABASE_URL": "postgresql://app:hunter2@db.example/mail",
    "MAILCHUTE_AMQP_URL": "amqp://app:hunter2@mq.example/%2F",
    "MAILCHUTE_S3_RAW_BUCKET": "raw",
    "MAILCHUTE_S3_DOCUMENT_BUCKET": "documents",
    "MAILCHUTE_DNS_SERVERS": "192.0.2.1, [2001:db8::1]:5353",
    "MAILCHUTE_TRUSTED_RELAYS": "192.0.2.0/24,2001:db8::1",
    "MAILCHUTE_RETRY_SECONDS": "0.00001",
    "MAILCHUTE_CONVERT": "no",
    "AWS_SECRET_ACCESS_KEY": "hunter2",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN": "hunter2",
    "AWS_REGION": "eu-west-1",
}


def config(*arguments, **variables):
    command = Installation().command("--config", os.devnull, "config", *arguments)
    return subprocess.run(command, env=variables, umask=0, capture_output=True, text=True, timeout=60)


def test_the_written_file_gives_the_same_settings_and_replaces_an_open_one(tmp_path):
    file = tmp_path / "config.toml"
    file.touch(0o666)
    assert config("--write", file, **VARIABLES).returncode == 0
    assert load_settings(file, {}).model_dump() == load_settings(Path(os.devnull), VARIABLES).model_dump()
    assert file.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [file]


def test_it_prints_toml_without_secrets():
    printed = config(**VARIABLES).stdout
    assert "hunter2" not in printed
    values = tomllib.loads(printed)
    assert values["database_url"] == "postgresql://app:***@db.example/mail"
    assert (values["aws_region"], values["max_parts"], values["convert"]) == ("eu-west-1", 1000, False)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@cache.example",
        "redis://app:at@hunter2@cache.example:6379/0",
        "redis://app:12/hunter2@cache.example",
        "redis://app:12?hunter2@cache.example",
        "redis://cache.example:6379?password=at@hunter2",
        "unix:///run/redis.sock?password=hunter2",
    ],
)
def test_a_password_is_masked_wherever_a_url_has_it(url):
    assert "hunter2" not in masked_toml(Settings(redis_url=url))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(secret=strategies.text())
def test_any_secret_survives_the_file(tmp_path_factory, secret):
    file, aws = tmp_path_factory.getbasetemp() / "secret.toml", {"AWS_SESSION_TOKEN": secret + '"\\\x7f\n😀'}
    write_settings(Settings(aws=aws), file)
    assert load_settings(file, {}).aws == aws


def test_bad_settings_and_a_missing_folder_are_named(tmp_path):
    misspelt, nowhere = config(MAILCHUTE_DOMIAN="a.example"), config("--write", tmp_path / "missing/config.toml")
    assert (misspelt.returncode, nowhere.returncode) == (1, 1)
    assert "Did you mean MAILCHUTE_DOMAIN?" in misspelt.stderr
    assert nowhere.stderr.startswith(f"Error: Cannot write {tmp_path}/missing/config.toml")

"""The written files, as Postfix itself reads them."""

import subprocess
from pathlib import Path

import pytest

from mailchute.errors import BadInput, BadSetting
from mailchute.settings.model import Settings
from mailchute_handler.postfix import write_postfix_config
from stack.machine import find_program
from tests.stack_fixtures import skipped_if_missing


def test_postfix_reads_the_defaults_without_a_warning(tmp_path):
    with skipped_if_missing():
        postconf = find_program("postconf", "/usr/sbin")
    write_postfix_config(Settings(), tmp_path)
    done = subprocess.run([postconf, "-c", tmp_path, "-n"], capture_output=True, text=True, check=True, timeout=60)
    assert done.stderr == ""
    assert {
        "local_transport = mailchute",
        "smtpd_client_connection_rate_limit = 60",
        "smtpd_client_message_rate_limit = 100",
        "maximal_queue_lifetime = 100d",
        "bounce_queue_lifetime = 100d",
    } <= set(done.stdout.splitlines())


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"require_tls": True}, "Set MAILCHUTE_TLS_CERTIFICATE"),
        ({"tls_key": Path("/etc/key.pem")}, "Set MAILCHUTE_TLS_CERTIFICATE"),
        ({"pipe_user": "root"}, "Set MAILCHUTE_PIPE_USER"),
        ({"pipe_user": "two words"}, "Set MAILCHUTE_PIPE_USER"),
        ({"socket_dir": Path("/run/my sockets")}, "Change MAILCHUTE_SOCKET_DIR"),
        ({"config_file": Path("/etc/{new}/config.toml")}, "plainer path"),
    ],
)
def test_settings_that_postfix_would_fail_on_write_nothing(tmp_path, settings, complaint):
    with pytest.raises(BadSetting, match=complaint):
        write_postfix_config(Settings(**settings), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(BadInput, match=r"Cannot write .*taken"):
        write_postfix_config(Settings(), tmp_path / "taken")

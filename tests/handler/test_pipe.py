import os
import socket
import stat
import subprocess
import sys

import pytest

from mailchute_handler.postfix import PIPE_SCRIPT
from stack.whole import clean_environment
from tests.end_to_end.supplier import invoice, pdf

ENVELOPE = ["--sender=billing@vendor.example", "--recipient=box@mailchute.test", "--client-address="]
COMMAND = [sys.executable, "-I", "-S", str(PIPE_SCRIPT)]


def run(*arguments, input=None):
    """The exit code and the one line of output."""
    content = invoice("Invoice", pdf()) if input is None else input
    done = subprocess.run(
        [*COMMAND, *arguments], input=content, capture_output=True, env=clean_environment(), timeout=60
    )
    [line] = (done.stdout + done.stderr).decode().splitlines()
    return done.returncode, line


def test_the_handler_stores_the_bytes_and_the_envelope(handler, socket_dir):
    content = invoice("Invoice", pdf(3_000_000))
    code, line = run(
        f"--socket={socket_dir}/pipe.sock", *ENVELOPE, b"--client-helo=\xff--x", "--queue-id", "Q1", input=content
    )
    [copy] = handler.copies()
    assert (code, line, copy.content) == (0, f"2.0.0 accepted as {copy.mail_id}", content)
    assert (copy.envelope.client_helo, copy.envelope.queue_id, copy.envelope.vouched) == ("\ufffd--x", "Q1", False)
    assert stat.S_IMODE((socket_dir / "pipe.sock").stat().st_mode) == 0o660


def test_without_a_handler_it_does_the_job_itself(embedded, tmp_path):
    (tmp_path / "config.toml").write_text(f'data_dir = "{embedded.settings.data_dir}"')
    assert run(f"--config={tmp_path}/config.toml", f"--socket={tmp_path}/none", *ENVELOPE)[0] == 0
    assert len(embedded.copies()) == len(embedded.tasks("mailchute.mail")) == 1


@pytest.mark.parametrize(
    ("config", "cause"),
    [(None, "Cannot read the config file"), ("domian = 1", "Did you mean domain?"), ("", "names neither the services")],
)
def test_a_bad_config_defers(tmp_path, config, cause):
    if config is not None:
        (tmp_path / "config.toml").write_text(config)
    code, line = run(f"--config={tmp_path}/config.toml", *ENVELOPE)
    assert (code, line[:6]) == (75, "4.3.0 ") and cause in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(ENVELOPE[:2], "--client-address= is missing"), (["--vouched=1", *ENVELOPE], "unknown"), (ENVELOPE, "no handler")],
)
def test_bad_arguments_and_no_handler_defer(tmp_path, arguments, cause):
    code, line = run(f"--socket={tmp_path}/none", *arguments)
    assert (code, line[:6]) == (75, "4.3.0 ") and cause in line


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (pdf(), "is not a mail")], ids=["empty", "pdf"])
def test_what_is_no_mail_defers(handler, socket_dir, content, cause):
    code, line = run(f"--socket={socket_dir}/pipe.sock", *ENVELOPE, input=content)
    assert (code, line[0], handler.copies()) == (75, "4", []) and cause in line


def test_mail_whose_writer_died_is_not_accepted(handler, socket_dir):
    listening, output = os.pipe()
    command = subprocess.Popen([*COMMAND, f"--socket={socket_dir}/pipe.sock", *ENVELOPE], stdin=-1, stdout=output)
    os.close(output)
    os.close(listening)  # as the death of Postfix's pipe daemon does, together with the next line
    command.communicate(invoice("Invoice", pdf())[:1500], timeout=60)
    assert (command.returncode, handler.copies()) == (75, [])


def test_mail_whose_pipe_command_died_is_not_accepted(handler, socket_dir):
    arguments, content = "\0".join(ENVELOPE).encode(), invoice("Invoice", pdf())
    with socket.socket(socket.AF_UNIX) as command:
        command.settimeout(10)
        command.connect(str(socket_dir / "pipe.sock"))
        command.sendall(b"%d %d\n" % (len(arguments), len(content)) + arguments + content[:-1])
        command.shutdown(socket.SHUT_WR)
        assert (command.recv(100), handler.copies()) == (b"", [])

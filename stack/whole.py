"""The whole of mailchute from one config file: the services, Postfix, the handler and workers.

with running_stack(workers=2, transport="lmtp") as stack:
    address = stack.create_mailbox("acme/invoices", "--whitelist", "vendor.example")
    stack.send(message, "billing@vendor.example", address)
    stack.rabbitmq.kill()
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from mailchute.settings.loading import load_settings
from mailchute.settings.model import Settings
from stack.installation import PIPE_USER, Installation, installation_for_pipe_user
from stack.machine import AS_ROOT, IS_ROOT, LOOPBACK, ScratchFolder, StackError, reserve_port
from stack.postfix import Postfix
from stack.resident import Resident
from stack.service import Service
from stack.services import Services, running_services
from stack.smtp import send

S = TypeVar("S", bound=Service)


@contextmanager
def running_stack(services: Services | None = None, *, workers: int = 1, **settings: Any) -> Iterator["Stack"]:
    """On new stores in `services`, or in services of its own. `settings` are keys of the config file."""
    with ExitStack() as cleanup:
        stack = Stack(services or cleanup.enter_context(running_services()), cleanup)
        stack.configure(**settings)
        stack.cli("migrate")
        for _ in range(workers):
            stack.add_worker()
        stack.start()
        yield stack


class Stack:
    """By default loopback is a trusted relay, there is no rate limit, and no DNS question leaves the machine."""

    def __init__(self, services: Services, cleanup: ExitStack) -> None:
        self.services = services
        self.rabbitmq, self.s3, self.postgres, self.redis = services
        self._cleanup = cleanup
        scratch = ScratchFolder("stack")
        cleanup.callback(scratch.remove)
        self.folder = scratch.path
        self.config_file = self.folder / "config.toml"
        self.socket_dir = self.folder / "run"
        self.postfix = self._own(Postfix())
        self._public = installation_for_pipe_user(self.folder / "venv")
        handler = self._public.command("--config", self.config_file, "handler")
        self.handler = self._own(Resident("handler", handler, user=PIPE_USER if IS_ROOT else ""))
        self.workers: list[Resident] = []
        self._values = self._defaults() | services.create_stores()
        owners = ("-o", PIPE_USER, "-g", "postfix")  # the pipe command and Postfix's LMTP client may both enter
        subprocess.run([*AS_ROOT, "install", "-d", "-m", "2750", *owners, self.socket_dir], check=True)

    @property
    def settings(self) -> Settings:
        return load_settings(self.config_file, environ={})

    @property
    def processes(self) -> list[Service]:
        return [*self.services, self.postfix, self.handler, *self.workers]

    def configure(self, **settings: Any) -> None:
        """Changes the config file and Postfix's files; None unsets a key. Restart whatever should notice."""
        self._values |= settings
        self.config_file.touch(0o600)
        self.config_file.write_text(_as_toml(self._values), "utf-8")
        shutil.chown(self.config_file, PIPE_USER)
        self._run(self._public.command("--config", self.config_file, "postfix", "config", self.postfix.config_dir))
        self.postfix.make_private()

    def add_worker(self) -> Resident:
        """Not yet started."""
        command = Installation().command("--config", self.config_file, "worker")
        self.workers.append(self._own(Resident(f"worker{len(self.workers) + 1}", command)))
        return self.workers[-1]

    def start(self) -> None:
        """Brings up whatever is stopped or frozen."""
        for group in (self.services, (self.postfix, self.handler, *self.workers)):
            for process in group:
                process.thaw()
                process.start(wait=False)
            for process in group:
                process.wait_until_ready()

    def cli(self, *arguments: object, input: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
        return self._run(Installation().command("--config", self.config_file, *arguments), input, check)

    def json(self, *arguments: object) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.cli(*arguments, "--json").stdout.splitlines()]

    def create_mailbox(self, name: str, *options: str) -> str:
        """Its address."""
        return str(self.json("mailbox", "create", name, *options)[0]["address"])

    def send(self, message: bytes, sender: str, *recipients: str, client_address: str = LOOPBACK) -> str:
        """Postfix's queue id. The message has CRLF line ends. Any refusal raises SMTPResponseException."""
        with self.postfix.connect(client_address) as smtp:
            return send(smtp, message, sender, *recipients)

    @contextmanager
    def pipe_on_its_own(self) -> Iterator[None]:
        """The pipe command finds no resident handler, while the recipient look-up still answers."""
        hidden = (self.socket_dir / "pipe.sock").rename(self.socket_dir / "hidden.sock")
        try:
            yield
        finally:
            hidden.rename(self.socket_dir / "pipe.sock")

    def _defaults(self) -> dict[str, Any]:
        return {
            "smtp_listen": f"{LOOPBACK}:{self.postfix.port}",
            "postfix_config_dir": self.postfix.config_dir,
            "socket_dir": self.socket_dir,
            "pipe_user": PIPE_USER,
            "http_port": reserve_port(),
            "trusted_relays": "127.0.0.0/8",
            "dns_servers": f"{LOOPBACK}:{reserve_port()}",  # nothing answers there
            "connections_per_minute": 0,
            "messages_per_minute": 0,
        }

    def _own(self, service: S) -> S:
        self._cleanup.callback(service.remove)
        return service

    def _run(self, command: list[str], input: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(command, input=input, capture_output=True, env=clean_environment(), timeout=600)
        if check and done.returncode:
            raise StackError(f"{' '.join(command[1:])} exited with {done.returncode}:\n{done.stderr.decode()}")
        return done


def clean_environment() -> dict[str, str]:
    """This process's, less the variables that would win over a config file."""
    prefixes = ("MAILCHUTE_", "AWS_", "EMAIL_DOC_INGESTION_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return kept | {"AWS_EC2_METADATA_DISABLED": "true"}


def _as_toml(values: dict[str, Any]) -> str:
    flat = {key.lower(): value for key, value in (values | values["aws"]).items() if key != "aws" and value is not None}
    return "".join(f"{key} = {json.dumps(value, default=str, ensure_ascii=False)}\n" for key, value in flat.items())

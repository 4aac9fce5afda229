"""A private RabbitMQ node. Virtual hosts are made through its management API, as rabbitmqctl takes a second a call."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

import httpx

from stack.machine import LOOPBACK, find_program, reserve_port
from stack.service import Service

CHOSEN_PROGRAMS = Path(sys.prefix, "rabbitmq", "bin")  # another version, if someone put one there
DEBIAN_PROGRAMS = "/usr/lib/rabbitmq/bin"  # those on PATH switch to the system's user and folders
NO_BUSY_WAITING = "+sbwt none +sbwtdcpu none +sbwtdio none"
LOOPBACK_CLUSTERING = "-kernel inet_dist_use_interface {127,0,0,1}"


class RabbitMQ(Service):
    def __init__(self) -> None:
        self._program = Path(find_program("rabbitmq-server", CHOSEN_PROGRAMS, DEBIAN_PROGRAMS))
        super().__init__("rabbitmq")
        self.port, self.management_port = reserve_port(), reserve_port()
        self._epmd_port, self._distribution_port = reserve_port(), reserve_port()
        self._password = secrets.token_hex(8)
        self.management = httpx.Client(
            base_url=f"http://{LOOPBACK}:{self.management_port}/api",
            auth=("mailchute", self._password),
            timeout=60,
            trust_env=False,
        )
        self._write_config()

    def command(self) -> list[str]:
        return [str(self._program)]

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "PATH": os.pathsep.join([str(CHOSEN_PROGRAMS), *os.get_exec_path()]),  # for its own Erlang
            "RABBITMQ_NODENAME": f"mailchute{self.port}@localhost",
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "no-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "no-advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{NO_BUSY_WAITING} {LOOPBACK_CLUSTERING}",
            "RABBITMQ_CTL_ERL_ARGS": LOOPBACK_CLUSTERING,
            "ERL_EPMD_PORT": str(self._epmd_port),
            "ERL_EPMD_ADDRESS": LOOPBACK,
        }

    def is_ready(self) -> bool:
        try:
            return self.management.get(f"/health/checks/port-listener/{self.port}").is_success
        except httpx.TransportError:
            return False

    def url(self, vhost: str = "%2F") -> str:
        return f"amqp://mailchute:{self._password}@{LOOPBACK}:{self.port}/{vhost}"

    def create_vhost(self) -> str:
        """The URL of a new, empty virtual host."""
        name = f"mailchute-{secrets.token_hex(6)}"
        self.management.put(f"/vhosts/{name}", json={}).raise_for_status()  # its maker gets every permission
        return self.url(name)

    def drop_vhost(self, url: str) -> None:
        self.management.delete(f"/vhosts/{url.rpartition('/')[2]}").raise_for_status()

    def control(self, *arguments: str) -> str:
        """Runs rabbitmqctl. `control("set_disk_free_limit", "1000000GB")` raises a disk alarm."""
        command = [str(self._program.with_name("rabbitmqctl")), "--quiet", *arguments]
        return subprocess.check_output(command, env=self.environment(), cwd=self.folder, text=True, timeout=60)

    def remove(self) -> None:
        self.management.close()
        super().remove()

    def _write_config(self) -> None:
        (self.folder / "plugins").write_text("[rabbitmq_management].\n")
        (self.folder / "rabbitmq.conf").touch(0o600)
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.default = {LOOPBACK}:{self.port}\n"
            f"management.tcp.ip = {LOOPBACK}\n"
            f"management.tcp.port = {self.management_port}\n"
            "management_agent.disable_metrics_collector = true\n"
            "default_user = mailchute\n"
            f"default_pass = {self._password}\n"
        )

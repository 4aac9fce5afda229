"""The image as a running container, under Docker or buildah, on this machine's loopback."""

import json
import os
import secrets
import signal
import subprocess
from pathlib import Path

import psutil
import yaml

from stack.machine import AS_ROOT, LOOPBACK, reserve_port, url_answers, wait_until
from stack.service import Service

IMAGE = os.environ.get("IMAGE")
DOCKER = os.environ.get("IMAGE_ENGINE") == "docker"
BUILDAH = [*AS_ROOT, "buildah"]
COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "deploy/compose.yaml").read_text())["services"]
DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "NET_RAW"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}


def output_of(*command):
    return subprocess.check_output(command, text=True, timeout=120).strip()


class Container(Service):
    """Each start makes a new container, so only volumes outlast a restart. It has the rights that Compose gives."""

    needs_root = True

    def __init__(self, *arguments, variables, user=None):
        super().__init__("container")
        self.arguments, self.volumes, self.id = arguments, {}, None
        self.port = reserve_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        port_setting = "MAILCHUTE_HTTP_PORT" if arguments[0] == "web" else "MAILCHUTE_HEALTH_PORT"
        private = {"MAILCHUTE_HTTP_HOST": LOOPBACK, port_setting: self.port, "AWS_EC2_METADATA_DISABLED": "true"}
        self.variables = private | variables
        self.run_as = user

    def mount(self, name, target):
        folder = self.volumes[target] = self.folder / name
        folder.mkdir()
        folder.chmod(0o755)
        return folder

    def command(self):
        self._forget_container()
        if DOCKER:
            self.id = f"mailchute-test-{secrets.token_hex(4)}"
            return ["docker", "run", "--name", self.id, "--network=host", *self._options(), IMAGE, *self.arguments]
        self.id = output_of(*BUILDAH, "from", "--pull-never", IMAGE)
        entrypoint = json.loads(output_of(*BUILDAH, "inspect", self.id))["OCIv1"]["config"]["Entrypoint"]
        return [*self._buildah_run(), *entrypoint, *self.arguments]

    def is_ready(self):
        return url_answers(f"{self.url}/ready")

    def inside(self, *command):
        """What the command prints in the running container."""
        return output_of(*(["docker", "exec", self.id] if DOCKER else [*AS_ROOT, *self._buildah_run()]), *command)

    def json(self, *arguments):
        return [json.loads(line) for line in self.inside("mailchute", *arguments, "--json").splitlines()]

    def process(self, last_word):
        """The process whose program or last argument has that name."""
        init = self._init()
        return next(each for each in init.children(recursive=True) if last_word in (each.name(), *each.cmdline()[-1:]))

    def kill_process(self, last_word):
        self._signal(signal.SIGKILL, [self.process(last_word).pid])

    def stop(self, timeout=30):
        self._signal(signal.SIGTERM, [self._init().pid])
        self.wait(timeout)

    def wait(self, timeout=60):
        wait_until(lambda: not self.is_running, "the container to end", timeout)
        return self.exit_status

    def remove(self):
        print(f"--- the log of {self.arguments[0]} ends\n{self.log[-5000:]}")  # shown for a failed test
        self._wait_for_exit(60, let_go=True)
        self._forget_container()
        super().remove()

    def _init(self):
        if DOCKER:
            return psutil.Process(int(output_of("docker", "inspect", "--format={{.State.Pid}}", self.id)))
        return next(process for process in map(psutil.Process, self.pids) if process.name() == "tini")

    def _buildah_run(self):
        return ["buildah", "run", "--isolation=chroot", *self._options(), self.id, "--"]

    def _options(self):
        kept = () if self.run_as else COMPOSE["mta"]["cap_add"]
        return [
            *([f"--user={self.run_as}"] if self.run_as else []),
            *(f"--cap-drop=CAP_{name}" for name in DEFAULT_CAPABILITIES.difference(kept)),
            *(f"--env={name}={value}" for name, value in self.variables.items()),
            *(f"--volume={folder}:{target}" for target, folder in self.volumes.items()),
        ]

    def _forget_container(self):
        if self.id:
            output_of(*(["docker", "rm", "--force"] if DOCKER else [*BUILDAH, "rm"]), self.id)
            self.id = None

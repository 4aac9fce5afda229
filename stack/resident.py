"""A handler or a worker, run as in production: the `mailchute` command, a config file and a health port."""

from stack.machine import LOOPBACK, reserve_port, url_answers
from stack.service import Service


class Resident(Service):
    """It is ready when `/ready` says so. While a service that it needs is down, use `start(wait=False)`."""

    def __init__(self, name: str, command: list[str], user: str = "") -> None:
        super().__init__(name)
        self.user = user
        self.arguments = command
        self.health_port = reserve_port()
        self.health_url = f"http://{LOOPBACK}:{self.health_port}"
        self.variables: dict[str, str] = {}  # more of its environment, for the next start

    def command(self) -> list[str]:
        return self.arguments

    def environment(self) -> dict[str, str]:
        ours = {"MAILCHUTE_HEALTH_PORT": str(self.health_port), "AWS_EC2_METADATA_DISABLED": "true"}
        return super().environment() | ours | self.variables

    def is_ready(self) -> bool:
        return url_answers(f"{self.health_url}/ready")

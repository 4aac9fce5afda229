"""compose.yaml as Compose renders it. Nothing here starts a container."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from mailchute.settings import load_settings

ROLES = ("mta", "worker", "web", "migrate")
PASSWORDS = ("POSTGRES", "RABBITMQ", "REDIS", "S3", "S3_RPC")


@pytest.fixture(scope="module")
def render(deploy, program, tmp_path_factory):
    """With the .env that the manual's own commands make, less one variable or with more."""
    folder = tmp_path_factory.mktemp("deploy")
    shutil.copy(deploy / "compose.yaml", folder)
    recipe = re.search(r"^\(umask 077.*?> \.env\)$", (deploy.parent / "docs/deploying.md").read_text(), re.M | re.S)
    subprocess.run(["sh", "-ec", recipe[0]], cwd=folder, check=True)
    lines = (folder / ".env").read_text().splitlines(keepends=True)

    def render(without=None, more=""):
        (folder / ".env").write_text("".join(line for line in lines if not line.startswith(f"{without}=")) + more)
        command = [program("docker-compose"), "config", "--format=json"]
        bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        return subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True, timeout=60)

    return render


@pytest.fixture(scope="module")
def composed(render):
    done = render()
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("variable", ["MAILCHUTE_DOMAIN", *(f"{name}_PASSWORD" for name in PASSWORDS)])
def test_neither_the_domain_nor_a_password_has_a_default(render, variable):
    done = render(without=variable)
    assert done.returncode != 0
    assert variable in done.stderr


def test_only_smtp_is_open_to_the_outside(composed):
    published = {(name, port["host_ip"], port["published"]) for name in composed for port in ports(composed[name])}
    assert published == {("mta", "0.0.0.0", "25"), ("web", "127.0.0.1", "8025")}


def ports(service):
    return service.get("ports", ())


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_valid_settings_that_name_the_other_services(composed, deploy, role):
    settings = load_settings(Path(os.devnull), composed[role]["environment"])
    database, broker, redis = map(urlsplit, (settings.database_url, settings.amqp_url, settings.redis_url))
    s3, garage = urlsplit(settings.s3_endpoint), tomllib.loads((deploy / "garage.toml").read_text())["s3_api"]

    assert composed[role]["command"] == [role]
    assert settings.data_dir is None
    assert database.password == composed[database.hostname]["environment"]["POSTGRES_PASSWORD"]
    assert broker.password == composed[broker.hostname]["environment"]["RABBITMQ_DEFAULT_PASS"]
    assert redis.password == composed[redis.hostname]["command"][-1]
    assert settings.aws["AWS_SECRET_ACCESS_KEY"] == composed[s3.hostname]["environment"]["GARAGE_DEFAULT_SECRET_KEY"]
    assert settings.s3_raw_bucket == composed[s3.hostname]["environment"]["GARAGE_DEFAULT_BUCKET"]
    assert (settings.aws["AWS_REGION"], f"0.0.0.0:{s3.port}") == (garage["s3_region"], garage["api_bind_addr"])


def test_whatever_holds_mail_has_a_volume(composed):
    mounts = [mount for service in composed.values() for mount in service.get("volumes", ())]
    kept = {mount["target"] for mount in mounts if mount["type"] == "volume"}
    assert kept == {"/var/spool/postfix", "/var/lib/postgresql/data", "/var/lib/rabbitmq", "/var/lib/garage"}
    assert composed["rabbitmq"]["hostname"]


def test_every_resident_service_is_checked_and_restarted(composed):
    for name in composed.keys() - {"migrate"}:
        assert composed[name]["healthcheck"]["test"]
        assert composed[name]["restart"] == "unless-stopped"


def test_the_mta_takes_mail_whatever_else_is_down(composed):
    assert "depends_on" not in composed["mta"]
    assert composed["mta"]["healthcheck"]["test"][-1].endswith("/live")


def test_the_env_file_chooses_other_stores_and_the_port_of_links(render):
    more = "MAILCHUTE_S3_ENDPOINT=\nMAILCHUTE_S3_RAW_BUCKET=raw\nAWS_SECRET_ACCESS_KEY=other\nWEB_PORT=9000\n"
    settings = load_settings(Path(os.devnull), json.loads(render(more=more).stdout)["services"]["web"]["environment"])
    assert (settings.s3_endpoint, settings.s3_raw_bucket) == (None, "raw")
    assert settings.aws["AWS_SECRET_ACCESS_KEY"] == "other"
    assert settings.public_url == "http://127.0.0.1:9000"

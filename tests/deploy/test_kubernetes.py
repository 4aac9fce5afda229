"""deploy/kubernetes as Kustomize renders it. Nothing here reaches a cluster."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client import REGISTRY

import mailchute.metrics  # noqa: F401 (registers them)
from mailchute.settings import load_settings
from mailchute.stores.jobs import Queue
from mailchute_worker.handoff.converting import CONVERT, CONVERT_FOR_ROWS
from mailchute_worker.running.gauges import Gauges
from mailchute_worker.senders.disposable import DEFAULT_FILE

WORKLOADS = {"mta": "StatefulSet", "worker": "Deployment", "web": "Deployment", "migrate": "Job"}
SECRET = {"MAILCHUTE_DATABASE_URL": "postgresql://db.example/mailchute", "MAILCHUTE_AMQP_URL": "amqp://mq.example"}


@pytest.fixture(scope="module")
def rendered(deploy, program):
    text = subprocess.check_output([program("kustomize"), "build", deploy / "kubernetes"], timeout=60)
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def template(rendered, role):
    return rendered[WORKLOADS[role], role]["spec"]["template"]


def container(rendered, role):
    [only] = template(rendered, role)["spec"]["containers"]
    return only


def settings_of(rendered, role):
    name = container(rendered, role)["envFrom"][0]["configMapRef"]["name"]
    return load_settings(Path(os.devnull), rendered["ConfigMap", name]["data"] | SECRET)


def mounted_at(rendered, role, path):
    [name] = [mount["name"] for mount in container(rendered, role)["volumeMounts"] if mount["mountPath"] == path]
    return next((volume for volume in template(rendered, role)["spec"]["volumes"] if volume["name"] == name), name)


def selected_by(rendered, selector):
    return [role for role in WORKLOADS if selector.items() <= template(rendered, role)["metadata"]["labels"].items()]


@pytest.mark.parametrize("role", WORKLOADS)
def test_each_role_has_valid_settings_limits_and_few_rights(rendered, role):
    assert container(rendered, role)["args"] == [role]
    assert settings_of(rendered, role).data_dir is None
    assert container(rendered, role)["resources"]["limits"]["memory"]
    assert container(rendered, role)["securityContext"]["capabilities"]["drop"] == ["ALL"]
    assert template(rendered, role)["spec"]["securityContext"].get("runAsNonRoot", False) == (role != "mta")


@pytest.mark.parametrize(("role", "readiness"), [("mta", "/live"), ("worker", "/ready"), ("web", "/ready")])
def test_an_outage_restarts_nothing_and_leaves_the_mta_in_service(rendered, role, readiness):
    settings, its = settings_of(rendered, role), container(rendered, role)
    ports = {port["name"]: port["containerPort"] for port in its["ports"]}
    port = settings.http_port if role == "web" else settings.health_port
    probes = [its[kind]["httpGet"] for kind in ("livenessProbe", "readinessProbe")]
    assert [(probe["path"], ports[probe["port"]]) for probe in probes] == [("/live", port), (readiness, port)]


def test_the_queue_is_on_a_volume_whose_owners_are_left_alone(rendered):
    [claim] = rendered["StatefulSet", "mta"]["spec"]["volumeClaimTemplates"]
    assert mounted_at(rendered, "mta", "/var/spool/postfix") == claim["metadata"]["name"]
    context = template(rendered, "mta")["spec"]["securityContext"] | container(rendered, "mta")["securityContext"]
    assert not context.keys() & {"fsGroup", "runAsUser"}


def test_the_mta_has_the_capabilities_that_the_image_is_tested_with(rendered, deploy):
    tested = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]["mta"]["cap_add"]
    assert container(rendered, "mta")["securityContext"]["capabilities"]["add"] == tested


def test_only_smtp_faces_the_internet_and_it_keeps_client_addresses(rendered):
    [service] = [each for (kind, _), each in rendered.items() if kind == "Service" and "type" in each["spec"]]
    notes = {key.partition("aws-load-balancer-")[2]: value for key, value in service["metadata"]["annotations"].items()}
    assert [port["port"] for port in service["spec"]["ports"]] == [25]
    assert selected_by(rendered, service["spec"]["selector"]) == ["mta"]
    assert (notes["scheme"], notes["target-group-attributes"]) == ("internet-facing", "preserve_client_ip.enabled=true")
    assert notes["healthcheck-path"] == "/live"
    assert int(notes["healthcheck-port"]) == settings_of(rendered, "mta").health_port


def test_the_certificate_names_the_host_and_reaches_postfix(rendered):
    certificate = rendered["Certificate", "mailchute-tls"]["spec"]
    assert certificate["dnsNames"] == [settings_of(rendered, "mta").hostname]
    assert (certificate["duration"], certificate["renewBefore"]) == (f"{90 * 24}h", f"{30 * 24}h")
    secret = mounted_at(rendered, "mta", "/etc/postfix/tls")["secret"]
    assert secret == {"secretName": certificate["secretName"], "defaultMode": 0o400}
    annotations = rendered["StatefulSet", "mta"]["metadata"]["annotations"]
    assert annotations["secret.reloader.stakater.com/reload"] == certificate["secretName"]


@pytest.mark.parametrize("role", ["worker", "web"])
def test_disposable_domains_lie_where_they_are_read(rendered, role):
    name = mounted_at(rendered, role, str(DEFAULT_FILE.parent))["configMap"]["name"]
    assert DEFAULT_FILE.name in rendered["ConfigMap", name]["data"]


def test_workers_scale_on_what_waits_and_never_to_none(rendered):
    scaling = rendered["ScaledObject", "worker"]["spec"]
    triggers = {trigger["type"]: trigger for trigger in scaling["triggers"]}
    counted = re.findall(r"'(.+?)'", triggers["postgresql"]["metadata"]["query"])
    assert triggers["rabbitmq"]["metadata"]["queueName"] == Queue.MAIL.value
    assert set(counted) == {CONVERT, CONVERT_FOR_ROWS, Queue.MAIL.value}
    for trigger in triggers.values():
        [secret] = rendered["TriggerAuthentication", trigger["authenticationRef"]["name"]]["spec"]["secretTargetRef"]
        assert secret["key"] in SECRET
    assert scaling["minReplicaCount"] >= 1
    assert "replicas" not in rendered["Deployment", scaling["scaleTargetRef"]["name"]]["spec"]


@pytest.mark.parametrize("role", ["mta", "web"])
def test_a_drained_node_leaves_one_running(rendered, role):
    budget = rendered["PodDisruptionBudget", role]["spec"]
    assert selected_by(rendered, budget["selector"]["matchLabels"]) == [role]
    assert budget["maxUnavailable"] < rendered[WORKLOADS[role], role]["spec"]["replicas"]


def test_alerts_use_metrics_that_exist(rendered, embedded):
    [group] = rendered["PrometheusRule", "mailchute"]["spec"]["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"mailchute_\w+", rule["expr"])}
    suffixes = {"counter": "_total", "histogram": "_bucket"}
    assert used
    offered = [*REGISTRY.collect(), *Gauges(embedded.stores, []).collect()]
    assert used <= {metric.name + suffixes.get(metric.type, "") for metric in offered}


def test_alerts_include_those_of_the_manual(rendered, deploy):
    [group] = rendered["PrometheusRule", "mailchute"]["spec"]["groups"]
    [advised] = re.findall(r"```promql\n(.*?)```", (deploy.parent / "docs/monitoring.md").read_text(), re.S)
    assert set(advised.splitlines()) <= {part for rule in group["rules"] for part in rule["expr"].split(" or ")}

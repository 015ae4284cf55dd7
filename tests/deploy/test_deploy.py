"""Checks deploy/ with the tools that need no container engine."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from prometheus_client import generate_latest

from mumd.daemon.monitoring.metrics import Metrics
from mumd.daemon.monitoring.prometheus import registry_of
from mumd.settings.base import all_groups
from mumd.settings.kafka import PASSWORD_VARIABLE
from mumd.state.redis.embedded import server_binary
from mumd.state.redis.namespace import prepare
from tests.helpers import open_store
from tests.state.servers import Node, Single, free_ports

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RUNBOOK = (ROOT / "docs/operations.md").read_text()
ALERTS = (DEPLOY / "prometheus/alerts.yml").read_text()


def check(tool, *arguments, stdin=None):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed.")
    result = subprocess.run([tool, *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def metrics():
    metrics = Metrics(lag=0, model_born=0, snapshot_saved=0)
    return generate_latest(registry_of(metrics)).decode()


@pytest.mark.parametrize("overlay", [[], ["-f", DEPLOY / "compose.replicated.yaml"]])
def test_compose_accepts_its_file_and_publishes_only_on_loopback(overlay):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed.")
    model = yaml.safe_load(check(*compose, "-f", DEPLOY / "compose.yaml", *overlay, "config").stdout)
    ports = [port for service in model["services"].values() for port in service.get("ports", [])]
    # Compose 1 spells a port as HOST:PORT:PORT.
    hosts = {port.partition(":")[0] if isinstance(port, str) else port["host_ip"] for port in ports}
    assert hosts == {"127.0.0.1"}


def test_the_replicated_set_up_finds_its_primary(tmp_path):
    """With its own Sentinel settings and URL, on loopback."""
    overlay = yaml.safe_load((DEPLOY / "compose.replicated.yaml").read_text())
    with Single(tmp_path, server_binary()) as primary:
        settings = (
            (DEPLOY / "sentinel.conf")
            .read_text()
            .replace("valkey 6379", f"localhost {primary.nodes[0].port}")
        )
        sentinel = Node(tmp_path, *free_ports(1), [settings], arguments=["--sentinel"])
        url = overlay["services"]["worker"]["environment"]["MUMD_REDIS"]
        try:
            sentinel.start()
            with open_store(
                {"redis": re.sub(r"sentinel-\d:26379", f"127.0.0.1:{sentinel.port}", url)}
            ) as store:
                prepare(store)
        finally:
            sentinel.kill()
        assert primary.client.exists("mumd:meta")


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "mumd.service"
    unit.write_text((DEPLOY / "systemd/mumd.service").read_text().replace("/opt/mumd", sys.prefix))
    assert "mumd.service" not in check("systemd-analyze", "verify", unit).stderr


def test_the_manifests_match_the_kubernetes_schemas():
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes/workers.yaml").read_text()):
        kubernetes_validate.validate(manifest, "1.33", strict=True)


def test_promtool_accepts_the_rules_and_they_fire_when_they_should():
    check("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    check("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")


def test_promtool_accepts_the_metrics(metrics):
    check("promtool", "check", "metrics", stdin=metrics)


def test_alerts_use_real_metrics_and_the_runbook_covers_both(metrics):
    served = set(re.findall(r"\bmumd_\w+", metrics))
    assert set(re.findall(r"\bmumd_\w+", ALERTS + RUNBOOK)) == served
    assert set(re.findall(r"alert: (\w+)", ALERTS)) == set(re.findall(r"\bMumd\w+", RUNBOOK))


def test_every_variable_in_deploy_is_a_setting():
    known = {f"MUMD_{name.upper()}" for group in all_groups() for name in group.model_fields}
    text = RUNBOOK + "".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    assert set(re.findall(r"MUMD_[A-Z_]+", text)) - known <= {PASSWORD_VARIABLE, "MUMD_ITS_NAME"}

import time
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mumd.daemon.monitoring.metrics import Metrics
from mumd.daemon.monitoring.server import monitoring
from mumd.errors import MumdError
from mumd.settings.monitoring import MonitoringSettings


@pytest.fixture
def metrics():
    return Metrics(connected=True)


@pytest.fixture
def get(metrics):
    with monitoring(metrics, MonitoringSettings(monitor_port=0, stall_seconds=60)) as port:
        yield lambda path: httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False)


@pytest.mark.parametrize(
    ("silence", "training", "connected", "statuses"),
    [
        (0, False, True, (200, 200)),
        (0, False, False, (200, 503)),
        (61, False, True, (503, 503)),
        (61, True, True, (200, 200)),
        (9000, True, True, (503, 503)),
    ],
    ids=["well", "outage", "stuck", "training", "training for ever"],
)
def test_health_follows_the_loop_and_readiness_the_connections(
    metrics, get, silence, training, connected, statuses
):
    metrics.beat, metrics.training, metrics.connected = time.monotonic() - silence, training, connected
    assert (get("/healthz").status_code, get("/readyz").status_code) == statuses


def test_metrics_show_the_vitals_as_they_are_now(metrics, get):
    def scrape():
        families = text_string_to_metric_families(get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    assert ("mumd_model_age_seconds",) not in scrape()
    metrics.read, metrics.lag, metrics.model_born = 12, 0, time.time() - 100
    metrics.skipped["repeat"] += 2
    metrics.events["drift"] += 1
    metrics = scrape()
    assert metrics["mumd_posts_read_total",] == 12
    assert metrics["mumd_lag_records",] == 0
    assert metrics["mumd_posts_skipped_total", "repeat"] == 2
    assert metrics["mumd_model_events_total", "drift"] == 1
    assert 100 <= metrics["mumd_model_age_seconds",] < 200


def test_workers_with_the_same_defaults_get_a_port_each_but_a_named_port_is_never_swapped(metrics):
    with ExitStack() as stack:
        ports = [stack.enter_context(monitoring(metrics, MonitoringSettings())) for _ in range(2)]
        assert ports[0] != ports[1]
        with pytest.raises(MumdError, match="--monitor-port"):
            stack.enter_context(monitoring(metrics, MonitoringSettings(monitor_port=ports[0])))

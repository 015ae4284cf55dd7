"""The loop's metrics for Prometheus, read at the moment of the scrape."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

from mumd.daemon.monitoring.metrics import Metrics


def registry_of(metrics: Metrics) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_MetricsCollector(metrics))
    ProcessCollector(registry=registry)
    return registry


class _MetricsCollector:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def collect(self) -> Iterator[Metric]:
        metrics = self._metrics
        yield from _counters(metrics)
        yield from _labelled_counters(metrics)
        yield from _gauges(metrics)
        yield SummaryMetricFamily(
            "mumd_commit_seconds", "Time spent in commits.", metrics.commits, metrics.commit_seconds
        )


def _counters(metrics: Metrics) -> Iterator[Metric]:
    for name, meaning, value in [
        ("posts_read", "Records read and committed.", metrics.read),
        ("posts_scored", "Posts added to a profile.", metrics.scored),
        ("refused_commits", "Commits refused because the stored state had moved on.", metrics.refusals),
        ("outages", "Times that Redis or the source was lost.", metrics.outages),
        ("snapshot_failures", "Snapshots that could not be written.", metrics.snapshot_failures),
    ]:
        yield CounterMetricFamily(f"mumd_{name}", meaning, value)


def _labelled_counters(metrics: Metrics) -> Iterator[Metric]:
    for name, meaning, label, counts in [
        ("posts_skipped", "Records left out of the profiles.", "reason", metrics.skipped),
        ("notices", "Deletions, accepted gaps and other notices.", "kind", metrics.notices),
        ("model_events", "Drift, births, merges and swaps of the model.", "kind", metrics.events),
    ]:
        family = CounterMetricFamily(f"mumd_{name}", meaning, labels=[label])
        for key, count in sorted(dict.copy(counts).items()):  # in one step: the loop may be adding a key
            family.add_metric([key], count)
        yield family


def _gauges(metrics: Metrics) -> Iterator[Metric]:
    for name, meaning, value in [
        ("connected", "1 while Redis and the source answer.", metrics.connected),
        ("learner", "1 on the worker that holds the learner's lease.", metrics.learner),
        ("lag_records", "Records waiting in this worker's partitions.", metrics.lag),
        ("posts_waiting", "Posts held for the first model, by all workers.", metrics.waiting),
        ("loop_silence_seconds", "Time since the loop last turned.", time.monotonic() - metrics.beat),
        ("model_age_seconds", "Time since the embedding was trained.", _age(metrics.model_born)),
        ("snapshot_age_seconds", "Time since this worker saved a snapshot.", _age(metrics.snapshot_saved)),
    ]:
        if value is not None:
            yield GaugeMetricFamily(f"mumd_{name}", meaning, float(value))


def _age(moment: float | None) -> float | None:
    return None if moment is None else time.time() - moment

"""The loop's vitals as Prometheus metrics, read at the moment of the scrape."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

from mumd.daemon.vitals import Vitals


def registry_of(vitals: Vitals) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_VitalsCollector(vitals))
    ProcessCollector(registry=registry)
    return registry


class _VitalsCollector:
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals

    def collect(self) -> Iterator[Metric]:
        vitals = self._vitals
        yield from _counters(vitals)
        yield from _tallies(vitals)
        yield from _gauges(vitals)
        yield SummaryMetricFamily(
            "mumd_commit_seconds", "Time spent in commits.", vitals.commits, vitals.commit_seconds
        )


def _counters(vitals: Vitals) -> Iterator[Metric]:
    for name, meaning, value in [
        ("posts_read", "Records read and committed.", vitals.read),
        ("posts_scored", "Posts added to a profile.", vitals.scored),
        ("refused_commits", "Commits refused because the stored state had moved on.", vitals.refusals),
        ("outages", "Times that Redis or the source was lost.", vitals.outages),
        ("snapshot_failures", "Snapshots that could not be written.", vitals.snapshot_failures),
    ]:
        yield CounterMetricFamily(f"mumd_{name}", meaning, value)


def _tallies(vitals: Vitals) -> Iterator[Metric]:
    for name, meaning, label, counts in [
        ("posts_skipped", "Records left out of the profiles.", "reason", vitals.skipped),
        ("notices", "Deletions, accepted gaps and other notices.", "kind", vitals.notices),
        ("model_events", "Drift, births, merges and swaps of the model.", "kind", vitals.events),
    ]:
        family = CounterMetricFamily(f"mumd_{name}", meaning, labels=[label])
        for key, count in sorted(dict.copy(counts).items()):  # in one step: the loop may be adding a key
            family.add_metric([key], count)
        yield family


def _gauges(vitals: Vitals) -> Iterator[Metric]:
    for name, meaning, value in [
        ("connected", "1 while Redis and the source answer.", vitals.connected),
        ("learner", "1 on the worker that holds the learner's lease.", vitals.learner),
        ("lag_records", "Records waiting in this worker's partitions.", vitals.lag),
        ("posts_waiting", "Posts held for the first model, by all workers.", vitals.waiting),
        ("loop_silence_seconds", "Time since the loop last turned.", time.monotonic() - vitals.beat),
        ("model_age_seconds", "Time since the embedding was trained.", _age(vitals.model_born)),
        ("snapshot_age_seconds", "Time since this worker saved a snapshot.", _age(vitals.snapshot_saved)),
    ]:
        if value is not None:
            yield GaugeMetricFamily(f"mumd_{name}", meaning, float(value))


def _age(moment: float | None) -> float | None:
    return None if moment is None else time.time() - moment

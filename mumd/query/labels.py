"""What each topic's posts were about in a given period."""

import math
import threading
import time
from collections.abc import Collection, Sequence

import numpy as np

from mumd.arrays import Ints
from mumd.model.labels.periods import PeriodCells, PeriodCounts
from mumd.query.catalogue import Catalogue
from mumd.state.models.labels import read_period_part, read_period_versions
from mumd.state.redis.client import Store

# A running learner publishes every two seconds, and choosing all labels again can take one.
_KEPT_TIMES_COST, _LONGEST_KEPT = 20, 60.0  # the latter in seconds


class PeriodLabels:
    """Each answer has the `topics` asked for, or else every unmerged one.

    A user's name for a topic wins, and its lifetime label is the last resort.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._parts: list[tuple[object, PeriodCells]] = []  # each with its version
        self._cached: tuple[Catalogue, PeriodCounts] | None = None
        self._read_at = self._cost = 0.0  # when the cached counts were read, and the seconds spent on them

    def between(
        self,
        catalogue: Catalogue,
        since: float | None,
        until: float | None,
        topics: Collection[int] | None = None,
    ) -> dict[int, str]:
        return self.by_period(catalogue, [since], [until], topics)[0]

    def by_period(
        self,
        catalogue: Catalogue,
        starts: Sequence[float | None],
        ends: Sequence[float | None],
        topics: Collection[int] | None = None,
    ) -> list[dict[int, str]]:
        """Times are seconds since 1970, and None leaves that end open."""
        periods = [
            (0 if start is None else start, math.inf if end is None else end)
            for start, end in zip(starts, ends, strict=True)
        ]
        lifetime = {
            id: catalogue.labels[id] for id in (catalogue.topics.tolist() if topics is None else topics)
        }
        with self._lock:
            started = time.thread_time()
            found = self._counts(catalogue).labels(periods, lifetime.keys() - catalogue.names.keys())
            self._cost += time.thread_time() - started
        return [lifetime | labels for labels in found]

    def _counts(self, catalogue: Catalogue) -> PeriodCounts:
        """The counts are published with the registry, and stand at least as long as the catalogue does."""
        is_recent = time.monotonic() - self._read_at < min(_KEPT_TIMES_COST * self._cost, _LONGEST_KEPT)
        if self._cached and (self._cached[0] is catalogue or is_recent):
            return self._cached[1]
        is_same = self._cached is not None and np.array_equal(
            _survivors(self._cached[0]), _survivors(catalogue)
        )
        for number, version in enumerate(read_period_versions(self._store)):
            if number >= len(self._parts) or self._parts[number][0] != version:
                before = self._parts[number - 1][1] if number else None
                self._parts[number:] = [
                    (version, PeriodCells.load(read_period_part(self._store, number), before))
                ]
                is_same = False
        parts = [part for _, part in self._parts]
        counts = self._cached[1] if self._cached and is_same else PeriodCounts(parts, _survivors(catalogue))
        self._cached = catalogue, counts
        if not is_same:
            self._read_at, self._cost = time.monotonic(), 0.0
        return counts


def _survivors(catalogue: Catalogue) -> Ints:
    return catalogue.topics[catalogue.columns]

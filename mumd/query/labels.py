"""What each topic's posts were about in a given period."""

import math
import threading
from collections.abc import Sequence

from mumd.model.labels.periods import PeriodCounts
from mumd.query.catalogue import Catalogue
from mumd.state.models.labels import StoredPeriods, read_periods
from mumd.state.redis.client import Store


class PeriodLabels:
    """Each answer has every unmerged topic. A user's name wins; the lifetime label is the last resort."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._stored: StoredPeriods = {}
        self._cached: tuple[Catalogue, PeriodCounts] | None = None

    def between(self, catalogue: Catalogue, since: float | None, until: float | None) -> dict[int, str]:
        return self.by_period(catalogue, [since], [until])[0]

    def by_period(
        self, catalogue: Catalogue, starts: Sequence[float | None], ends: Sequence[float | None]
    ) -> list[dict[int, str]]:
        """Times are seconds since 1970, and None leaves that end open."""
        periods = [
            (0 if start is None else start, math.inf if end is None else end)
            for start, end in zip(starts, ends, strict=True)
        ]
        with self._lock:
            found = self._counts(catalogue).labels(periods)
        lifetime = {id: catalogue.labels[id] for id in catalogue.topics.tolist()}
        names = {id: label for id, label in lifetime.items() if label != catalogue.registry[id].label}
        return [lifetime | labels | names for labels in found]

    def _counts(self, catalogue: Catalogue) -> PeriodCounts:
        """The counts are published with the registry, so they stand for as long as the catalogue does."""
        if not self._cached or self._cached[0] is not catalogue:
            self._stored = read_periods(self._store, self._stored)
            parts = [part for _, part in self._stored.values() if part]
            self._cached = catalogue, PeriodCounts(parts, catalogue.topics[catalogue.columns])
        return self._cached[1]

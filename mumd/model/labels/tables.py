"""The counts that each window of posts is added to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mumd.arrays import Floats
from mumd.model.labels.counts import TermCounts
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.labels.periods import PERIOD_PARTS
from mumd.model.labels.window import WeightedPosts, Window
from mumd.model.parts import Part
from mumd.model.text.lexicon import Lexicon

TABLE_PARTS = "labels_lifetime", "labels_recent", "labels_pairs", PERIOD_PARTS[1]


@dataclass(frozen=True)
class LabelTables:
    lifetime: TermCounts
    recent: TermCounts
    pairs: TermCounts
    latest_periods: TermCounts
    newest: float  # about the time of the newest posts so far

    @staticmethod
    def load(parts: Mapping[str, Part], lexicon: Lexicon) -> "LabelTables":
        lifetime, recent, pairs, periods = (
            TermCounts.load(parts.get(n), lexicon.number) for n in TABLE_PARTS
        )
        newest = parts[TABLE_PARTS[0]].facts["newest"] if TABLE_PARTS[0] in parts else 0.0
        return LabelTables(lifetime, recent, pairs, periods, newest)

    def save(self, lexicon: Lexicon) -> dict[str, Part]:
        tables = self.lifetime, self.recent, self.pairs, self.latest_periods
        parts = {name: table.save(lexicon.words) for name, table in zip(TABLE_PARTS, tables, strict=True)}
        parts[TABLE_PARTS[0]].facts["newest"] = self.newest
        return parts

    def mapped(self, change: Callable[[TermCounts], TermCounts]) -> "LabelTables":
        """With the tables by topic changed."""
        return replace(
            self, lifetime=change(self.lifetime), recent=change(self.recent), pairs=change(self.pairs)
        )

    def plus(self, sample: WeightedPosts, sizes: Floats, lexicon: Lexicon) -> "LabelTables":
        window = Window(sample, sizes, lexicon)
        # Archives come in any order, and old posts that arrive last are not recent.
        times = np.sort(np.nan_to_num(sample.posts.times))
        newest = float(
            times[: -_P.least_samples - len(times) // 10].max(initial=self.newest)
        )  # not a stray's
        latest = window.latest(newest - _P.recent_seconds)
        arrived = latest.sizes(len(sizes))[self.recent.groups]
        decayed = self.recent.scaled(0.5 ** (arrived / _P.recent_half_life))
        recent = TermCounts.join([decayed, latest]).summed().best(_P.recent_terms)
        lifetime = _added(self.lifetime, window, len(sizes))
        order, ranks = lifetime.ranking()
        # A term that is common now stays, or it could never catch up with those of a long past.
        kept = np.union1d(order[ranks <= _P.lifetime_terms], lifetime.find(recent.terms, recent.groups))
        pairs = TermCounts.join([self.pairs.unordered(), window.pairs()]).summed().best(_P.pairs)
        periods = TermCounts.join([self.latest_periods, window.periods()])
        return LabelTables(lifetime[kept[kept >= 0]], recent, pairs, periods, newest)


def _added(counts: TermCounts, window: Window, topics: int) -> TermCounts:
    """A term that a topic has goes on occurring in other topics, whether or not it recurs in this one."""
    elsewhere = window.overall(counts.terms) * (window.topics.sizes(topics)[counts.groups] > 0)
    rows = window.topics.find(counts.terms, counts.groups)
    counts = replace(counts, overall=counts.overall + elsewhere * (rows < 0))
    return TermCounts.join([counts, window.topics]).summed()

"""The stored counts, with the merges of topics and of stories followed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from mumd.model.trends.rise import TREND
from mumd.query.errors import Unknown
from mumd.query.lookup import Lookup
from mumd.state.redis.keys import DAY
from mumd.state.stories import tables
from mumd.state.stories.activity import Activity
from mumd.state.stories.registry import read_survivors
from mumd.state.stories.tables import Table


class StreamCounts:
    """Make one for each question."""

    def __init__(self, lookup: Lookup) -> None:
        self.store, self._activity = lookup.store, Activity(lookup.store)
        self.meta, self.catalogue = self._activity.meta, lookup.catalogue()
        self.clock = self.meta.number("clock")

    def topics(self, table: Table, since: float = -np.inf, until: float = np.inf) -> pl.DataFrame:
        rows, catalogue = self._activity.between(table, since, until), self.catalogue
        rows = rows.filter(pl.col("id") < len(catalogue.columns))  # a topic may have been born meanwhile
        return rows.with_columns(id=catalogue.topics[catalogue.columns[rows["id"].to_numpy()]])

    def topic_examples(self, topic: int) -> pl.DataFrame:
        parts = np.flatnonzero(self.catalogue.columns == self.catalogue.column_of(topic))
        return self._activity.of(tables.EXAMPLE_RANKS, (-1 - parts).tolist())

    def stories(self, table: Table, ids: Iterable[int]) -> pl.DataFrame:
        """The rows of these unmerged stories, and of all that merged into them."""
        parts = (part for id in ids for part in (id, *self.merged.get(id, ())))
        return self._as_survivors(self._activity.of(table, parts))

    def survivor(self, story: int) -> int:
        if not 0 <= story < self.meta.count("next_story"):
            raise Unknown(f"There is no story {story}.")
        return self._survivors.get(story, story)

    @cached_property
    def merged(self) -> dict[int, list[int]]:
        merged = defaultdict(list)
        for story, survivor in sorted(self._survivors.items()):
            merged[survivor].append(story)
        return merged

    @cached_property
    def totals(self) -> pl.DataFrame:
        """Every story's."""
        return tables.STORY_TOTALS.added_up(self._as_survivors(self._activity.all(tables.STORY_TOTALS)))

    @cached_property
    def days(self) -> pl.DataFrame:
        """Every topic's posts on every day."""
        return self.topics(tables.TOPIC_DAYS)

    @cached_property
    def window(self) -> tuple[float, float]:
        """The stream's latest time, and the length of the stretch before it that counts as recent."""
        time = pl.col("time")
        days = self.days.filter(time < 0 if self.clock is None else time.is_between(0, self.clock))
        days = days.group_by(time // DAY).agg(pl.col("sampled").sum(), first=time.min())
        if not len(days):
            return self.clock or 0.0, TREND.window
        days = days.sort("first", descending=True)
        end = self.clock or days["first"][0] + days["sampled"][0] * TREND.undated_gap
        ages = np.append(0, end - days["first"].to_numpy())
        posts = np.append(0, days["sampled"].clip(0).cum_sum().to_numpy())
        fewest, most, young = np.interp(
            [TREND.fewest_posts, TREND.most_posts, posts[-1] / TREND.young], posts, ages
        )
        return end, float(max(fewest, min(TREND.window, most, young)))

    @cached_property
    def _survivors(self) -> dict[int, int]:
        return read_survivors(self.store)

    def _as_survivors(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(pl.col("id").replace(self._survivors)) if self._survivors else rows

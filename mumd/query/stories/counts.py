"""The stored counts, with the merges of topics and of stories followed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from mumd.model.labels.wording import label_of
from mumd.model.stories.views import Story
from mumd.model.trends.rise import TREND
from mumd.query.errors import Unknown
from mumd.query.lookup import Lookup
from mumd.query.stories.figures import story_dates
from mumd.state.redis.client import Store
from mumd.state.redis.keys import DAY
from mumd.state.stories import tables
from mumd.state.stories.activity import ActivityReader
from mumd.state.stories.registry import read_stories, read_survivors
from mumd.state.stories.tables import Table

_DATES = WeakKeyDictionary[Store, tuple[str, pl.DataFrame]]()


class StreamCounts:
    """Make one for each question."""

    def __init__(self, lookup: Lookup) -> None:
        self.store, self._activity = lookup.store, ActivityReader(lookup.store)
        self.meta, self.catalogue = self._activity.meta, lookup.catalogue()
        self.clock = self.meta.number("clock")
        self._entries: dict[int, Story] = {}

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

    def entries(self, ids: list[int]) -> dict[int, Story]:
        """A story has no entry if its learner was killed just after its birth."""
        unread = [id for id in ids if id not in self._entries]
        self._entries |= dict.fromkeys(unread, Story()) | read_stories(self.store, unread)
        return {id: self._entries[id] for id in ids}

    def labels(self, ids: list[int]) -> dict[int, str]:
        return {id: label_of(entry.words) or f"story {id}" for id, entry in self.entries(ids).items()}

    def dates(self, totals: pl.DataFrame) -> pl.DataFrame:
        """`started` and `peaked`, by id. A reader works them out again only when a story's totals change."""
        names = ["id", "posts", "first", "last"]
        uuid, known = _DATES.get(self.store, (None, None))
        if known is None or uuid != self.meta.text("uuid"):
            known = (
                totals.select(names)
                .clear()
                .with_columns(started=pl.lit(0, pl.Int64), peaked=pl.lit(0, pl.Int64))
            )
        if len(changed := totals.select(names).join(known, on=names, how="anti", nulls_equal=True)):
            dates = changed.join(
                story_dates(self.stories(tables.STORY_COUNTS, changed["id"])), on="id", how="left"
            )
            known = pl.concat([known.join(changed, on="id", how="anti"), dates])
            _DATES[self.store] = self.meta.text("uuid"), known
        return known.select("id", "started", "peaked")

    def survivor(self, story: int) -> int:
        if not 0 <= story < self.meta.count("next_story"):
            raise Unknown(f"There is no story {story}.")
        return self.survivors.get(story, story)

    @cached_property
    def merged(self) -> dict[int, list[int]]:
        merged = defaultdict(list)
        for story, survivor in sorted(self.survivors.items()):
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
    def survivors(self) -> dict[int, int]:
        return read_survivors(self.store)

    def _as_survivors(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(pl.col("id").replace(self.survivors)) if self.survivors else rows

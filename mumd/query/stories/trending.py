"""The topics and stories whose share of the latest posts has risen most against their own past.

It is made from the stored counts, by the posts' own dates, so neither their order nor the number of
workers plays a part.
"""

import numpy as np
import polars as pl

from mumd.model.trends.rise import TREND, rise
from mumd.query.lookup import Lookup
from mumd.query.replies import moment
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.replies import Kind, Trend
from mumd.state.stories import tables

_FEWEST_POSTS = 3


def trending(lookup: Lookup) -> list[Trend]:
    counts = StreamCounts(lookup)
    (end, window), catalogue = counts.window, counts.catalogue
    table = next((t for t in (tables.TOPIC_DAYS, tables.TOPIC_HOURS) if 2 * t.period <= window), None)
    table = table or (tables.TOPIC_HOURS if counts.clock is None else tables.TOPIC_MINUTES)
    since = (end - window) // table.period * table.period
    start = (since - TREND.past * window) // table.period * table.period
    if counts.clock is not None:
        start = max(start, tables.minutes_from(counts.clock) if table is tables.TOPIC_MINUTES else 0)
    until = 0 if counts.clock is None else end + 1

    def split(cells: pl.DataFrame) -> pl.DataFrame:
        cells = cells.filter(pl.col("time").is_between(start, until, "left"))
        sums, is_recent = pl.col("posts", "sampled").filter, pl.col("time") >= since
        return cells.group_by("id").agg(sums(is_recent).sum(), sums(~is_recent).sum().name.prefix("earlier_"))

    topics = split(counts.topics(table, start, until))
    if not len(topics) or not (everything := topics.sum().row(0, named=True))["earlier_sampled"]:
        return []
    recent = counts.totals.filter(pl.col("last") >= since, pl.col("posts") >= _FEWEST_POSTS)
    subjects = topics.filter(pl.col("id").is_in(catalogue.topics[catalogue.is_subject]))
    stories = split(counts.stories(tables.STORY_COUNTS, recent["id"]))
    rising: dict[Kind, pl.DataFrame] = {
        "topic": _rising(subjects, everything, counts.days),
        "story": _rising(stories, everything, recent),
    }
    labels = {"topic": catalogue.recent_labels, "story": counts.labels(rising["story"]["id"].to_list())}
    began = None if counts.clock is None else moment(since)
    trends = [
        Trend(kind, id, labels[kind][id], posts, expected, risen, total, began)
        for kind, rows in rising.items()
        for id, posts, expected, risen, total in rows.iter_rows()
    ]
    return sorted(trends, key=lambda trend: -trend.rise)[: TREND.listed]


def _rising(rows: pl.DataFrame, everything: dict[str, int], totals: pl.DataFrame) -> pl.DataFrame:
    """The rise counts only sampled posts, so that copies and a flooding author make no trend."""
    all_recent, all_earlier = everything["sampled"], everything["earlier_sampled"]
    sampled, earlier = (
        pl.min_horizontal("sampled", "posts"),
        pl.col("earlier_sampled").clip(0).cast(pl.Float64),
    )
    rows = rows.with_columns(sampled=sampled.cast(pl.Float64), earlier_sampled=earlier)
    rows = rows.filter(
        sampled >= _FEWEST_POSTS, sampled * all_earlier > TREND.least_ratio * earlier * all_recent
    )
    rises = rise(rows["sampled"].to_numpy(), rows["earlier_sampled"].to_numpy(), all_recent, all_earlier)
    expected = pl.col("earlier_posts") * (everything["posts"] / max(everything["earlier_posts"], 1))
    rows = rows.select("id", "posts", expected=expected.round(1), rise=np.round(rises, 1))
    rows = rows.filter(pl.col("rise") >= TREND.least_rise).sort("rise", "id", descending=[True, False])
    totals = totals.group_by("id").agg(total=pl.col("posts").sum())
    return rows.head(TREND.listed).join(totals, on="id", maintain_order="left")

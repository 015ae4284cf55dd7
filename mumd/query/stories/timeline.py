"""The posts of topics and stories, period by period."""

from collections.abc import Collection

import numpy as np
import polars as pl

from mumd.arrays import Floats
from mumd.query.errors import BadQuestion
from mumd.query.labels import PeriodLabels
from mumd.query.lookup import Lookup
from mumd.query.periods import Span, period_starts
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.replies import Kind, Series, Timeline
from mumd.state.redis.keys import DAY
from mumd.state.stories import tables
from mumd.state.stories.tables import HOUR, MINUTE

_YEAR = 365.25 * DAY
PERIODS = {
    "minute": MINUTE,
    "5 minutes": 5 * MINUTE,
    "15 minutes": 15 * MINUTE,
    "hour": HOUR,
    "6 hours": 6 * HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "month": _YEAR / 12,
    "quarter": _YEAR / 4,
    "year": _YEAR,
}
_MOST_STORIES = 300  # when none is named
_STRAY = 30 * DAY  # a date further than this, plus the stream's length, from 98% of posts is a mistake


def timeline(
    lookup: Lookup,
    kind: Kind | None = None,
    ids: Collection[int] = (),
    by: str | None = None,
    span: Span | None = None,
    labels: PeriodLabels | None = None,
    max_periods: int = 512,
) -> Timeline:
    """Without `by`, the finest period of which the posts in the span fill at most `max_periods`.

    The span is widened to whole days, or to whole hours or minutes for a finer period.
    """
    if by is not None and by not in PERIODS:
        raise BadQuestion(f"There is no period {by}: choose from {', '.join(PERIODS)}.")
    counts, span = StreamCounts(lookup), span or Span()
    since, until = max(span.since or 0.0, 0.0), np.inf if span.until is None else span.until
    story_cells = counts.stories(
        tables.STORY_COUNTS, [] if kind == "topic" else _stories(counts, kind, ids, span)
    )
    undated = counts.days.filter(pl.col("time") < 0)["posts"].sum() + counts.meta.count("timeline:undated")
    if by is None:
        cells = story_cells if kind == "story" else counts.days
        first, last, strays = _extent(cells, since // DAY * DAY, until, trims=not span)
        since, undated = max(since, first), undated + strays
        # A topic's cell is a whole day.
        end = last + 1 if kind == "story" else min(last // DAY * DAY + DAY, max(counts.clock or 0, last) + 1)
        by, until = _finest(counts, since, min(until, end), max_periods), min(until, last + DAY)
    table = next(
        t for t in (tables.TOPIC_DAYS, tables.TOPIC_HOURS, tables.TOPIC_MINUTES) if t.period <= PERIODS[by]
    )
    since, until = since // table.period * table.period, np.ceil(until / table.period) * table.period
    if table.period == MINUTE:
        since = max(since, tables.minutes_from(counts.clock))
        if span.until is not None and span.until <= tables.minutes_from(counts.clock):
            raise BadQuestion("Periods under an hour are kept only for the stream's last two days.")

    series: list[Series] = []
    if kind != "story":
        cells, catalogue = counts.topics(table, since, until), counts.catalogue
        if ids:
            known = [id for id in ids if kind or id in catalogue.registry]
            cells = cells.filter(
                pl.col("id").is_in([catalogue.topics[catalogue.column_of(id)] for id in known])
            )
        periods = _by_period(cells, by)
        own = _period_labels(counts, labels, periods, by)
        series += [
            Series("topic", id, times, posts, catalogue.labels[id], [own[time][id] for time in times if own])
            for id, times, posts in periods.iter_rows()
        ]
    periods = _by_period(story_cells.filter(pl.col("time").is_between(since, until, "left")), by)
    names = counts.labels(periods["id"].to_list())
    series += [Series("story", id, times, posts, names[id]) for id, times, posts in periods.iter_rows()]
    return Timeline(float(PERIODS[by]), series, int(undated), by)


def _stories(counts: StreamCounts, kind: Kind | None, ids: Collection[int], span: Span) -> set[int]:
    if ids:
        return {counts.survivor(id) for id in ids if kind or 0 <= id < counts.meta.count("next_story")}
    within = counts.totals.filter(
        pl.col("last") >= (span.since or 0), pl.col("first") < (span.until or np.inf)
    )
    return set(within.top_k(_MOST_STORIES, by=["posts", "id"])["id"])


def _extent(cells: pl.DataFrame, since: float, until: float, trims: bool) -> tuple[float, float, int]:
    """The times of the first and last cells, and the posts that were left out as strays."""
    cells = cells.filter(pl.col("time").is_between(since, until, "left"), pl.col("posts") > 0)
    times, posts = cells["time"].to_numpy(), cells["posts"].to_numpy()
    if not len(times):
        return since, since, 0
    low, high = np.quantile(times, [0.01, 0.99], weights=posts, method="inverted_cdf")
    kept = np.abs(times - (low + high) / 2) <= (1.5 * (high - low) + _STRAY if trims else np.inf)
    return float(times[kept].min()), float(times[kept].max()), int(posts[~kept].sum())


def _finest(counts: StreamCounts, since: float, until: float, max_periods: int) -> str:
    shortest = MINUTE if since >= tables.minutes_from(counts.clock) else HOUR
    if since < (counts.meta.number("timeline:until") or 0):  # format 1 kept only periods of one length
        shortest = max(shortest, int(counts.meta.number("timeline:period") or 0))
    fitting = (
        by
        for by, period in PERIODS.items()
        if period >= max(shortest, (until - since) / max(max_periods - 1, 1))
    )
    return next(fitting, "year")


def _starts(times: Floats, by: str, later: int = 0) -> Floats:
    period = PERIODS[by]
    return (times // period + later) * float(period) if period <= DAY else period_starts(times, by, later)


def _by_period(cells: pl.DataFrame, by: str) -> pl.DataFrame:
    """Each id, with its lists of times and posts."""
    cells = cells.with_columns(time=_starts(cells["time"].to_numpy(), by))
    cells = cells.group_by("id", "time").agg(pl.col("posts").sum()).filter(pl.col("posts") > 0)
    return cells.sort("id", "time").group_by("id", maintain_order=True).agg("time", "posts")


def _period_labels(
    counts: StreamCounts, labels: PeriodLabels | None, periods: pl.DataFrame, by: str
) -> dict[float, dict[int, str]]:
    """The periods within one day share their labels."""
    if labels is None or not len(periods):
        return {}
    starts = periods["time"].explode().unique().to_numpy()
    by = by if PERIODS[by] >= DAY else "day"
    firsts, places = np.unique(_starts(starts, by), return_inverse=True)
    ends = _starts(firsts, by, later=1)
    found = labels.by_period(counts.catalogue, firsts.tolist(), ends.tolist(), periods["id"].to_list())
    return {start: found[place] for start, place in zip(starts.tolist(), places.tolist(), strict=True)}

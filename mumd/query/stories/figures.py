"""When stories started and peaked, and how many authors they had."""

import polars as pl

from mumd.state.redis.keys import DAY
from mumd.state.stories.tables import EXACT_AUTHORS, HOUR, SAMPLED_AUTHORS, STORY_AUTHORS

_STRAY_RATE = 0.1  # of a story's rate over its middle half: earlier posts that come more slowly are strays
_SHORTEST_MIDDLE = 2 * DAY
_LEAD = 6 * HOUR  # a post so shortly before the rest is the first report, and no stray


def story_dates(counts: pl.DataFrame) -> pl.DataFrame:
    """`started` and `peaked`, by id.

    A story starts where its posts from then on most outnumber those that strays would bring: a change point.
    """
    time, posts = pl.col("time"), pl.col("posts")
    counts = counts.filter(time >= 0, posts > 0).sort("id", "time")
    share = posts.cum_sum() / posts.sum()
    middle = time.filter(share >= 0.75).first() - time.filter(share >= 0.25).first()
    stray_rate = _STRAY_RATE * posts.sum() / 2 / middle.clip(_SHORTEST_MIDDLE)
    onset = time.get((posts.cum_sum(reverse=True) + stray_rate * (time - time.first())).arg_max())
    onsets = counts.group_by("id").agg(onset=pl.min_horizontal(onset, time.filter(share >= 0.25).first()))
    counts = counts.join(onsets, on="id", maintain_order="left").filter(time >= pl.col("onset") - _LEAD)
    hours = counts.group_by("id", hour=time // HOUR).agg(posts.sum(), time.min())
    hours = hours.with_columns(daily=posts.sum().over("id", time // DAY))
    busiest = time.sort_by(-pl.col("daily"), time // DAY, -posts, time).first()
    return hours.group_by("id").agg(started=time.min(), peaked=busiest)


def author_counts(authors: pl.DataFrame) -> pl.DataFrame:
    """Exact for a small story. For a large one, from how densely its lowest hashes lie (a KMV sketch)."""
    author = pl.col("author")
    estimate = (SAMPLED_AUTHORS - 1) * 2.0**32 / author.bottom_k(SAMPLED_AUTHORS).max().cast(pl.Float64)
    counted = (
        STORY_AUTHORS.added_up(authors).group_by("id").agg(kept=pl.len().cast(pl.Int64), estimate=estimate)
    )
    kept = pl.col("kept")
    most = pl.max_horizontal(kept, pl.col("estimate").cast(pl.Int64))
    return counted.select("id", authors=pl.when(kept < EXACT_AUTHORS).then(kept).otherwise(most))

"""Follows the communities through calendar periods. The centres stay; each period is placed anew."""

import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints
from mumd.errors import MumdError
from mumd.model.labels.wording import label_of
from mumd.studies.citizens.communities import Communities
from mumd.studies.citizens.documents import DocumentMaker

USUAL_PERIODS, MOST_PERIODS = 12, 400
_UNITS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_STRAY_DATES = 0.01  # at either end, which play no part in choosing the unit


def period_starts(times: Floats, unit: str | None) -> tuple[str, pl.Series]:
    """The unit, and the first day of each tweet's period. By default it is the shortest that gives few."""
    days = pl.Series("period", times // 86_400).fill_nan(None).cast(pl.Int32).cast(pl.Date)
    if unit is None:
        ends = (
            np.quantile(times[np.isfinite(times)], [_STRAY_DATES, 1 - _STRAY_DATES])
            if days.count()
            else [0, 0]
        )
        usual = days.filter((times >= ends[0]) & (times <= ends[1])).unique()
        few = (name for name, every in _UNITS.items() if usual.dt.truncate(every).n_unique() <= USUAL_PERIODS)
        unit = next(few, "year")
    starts = days.dt.truncate(_UNITS[unit])
    if (count := starts.drop_nulls().n_unique()) > MOST_PERIODS:
        raise MumdError(
            f"These tweets span {count:,} {unit}s, and the limit is {MOST_PERIODS}: give a longer --period."
        )
    return unit, starts


def compare_periods(
    maker: DocumentMaker, communities: Communities, starts: pl.Series, fair: Ints
) -> dict[str, pl.DataFrame]:
    """No tables unless two periods have a user with enough words. Words are taken from the `fair` tweets."""
    placed, words, tweets = [], [], maker.tweets
    for start in starts.drop_nulls().unique().sort():
        within = (starts == start).fill_null(False).to_numpy()
        documents = maker.documents(np.flatnonzero(within))
        if len(documents.users):
            members = communities.nearest(documents.vectors)
            placed.append(pl.DataFrame({"owner": documents.users, "period": start, "community": members}))
            by_tweet = tweets.by_tweet(documents.users, members)
            telling = tweets.telling_words(fair[within[fair] & (by_tweet[fair] >= 0)], by_tweet)
            words += [(start, community, label_of(own)) for community, own in telling.items()]
    if len(placed) < 2:
        return {}
    places = pl.concat(placed)
    named = pl.DataFrame(words, {"period": pl.Date, "community": pl.Int64, "words": pl.String}, orient="row")
    return {
        "periods": _sizes(places).join(named, ["period", "community"], "left", maintain_order="left"),
        "moves": _moves(places),
        "user_periods": places.select(tweets.users["user"].gather(places["owner"]), "period", "community"),
    }


def _sizes(places: pl.DataFrame) -> pl.DataFrame:
    sizes = places.group_by("period", "community").agg(users=pl.len()).sort("period", "community")
    return sizes.with_columns(share=100 * pl.col("users") / pl.col("users").sum().over("period"))


def _moves(places: pl.DataFrame) -> pl.DataFrame:
    """Users who were placed in a period and in the one before it, by where they were and where they are."""
    turns = places.with_columns(turn=pl.col("period").rank("dense"))
    before = turns.select("owner", pl.col("turn") + 1, from_community="community")
    pairs = turns.rename({"community": "to_community"}).join(before, ["owner", "turn"])
    keys = "period", "from_community", "to_community"
    return pairs.group_by(keys).agg(users=pl.len()).sort(keys)

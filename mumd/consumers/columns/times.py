"""Chooses the column that says when a post was made, rather than collected."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mumd.consumers.columns import names
from mumd.consumers.columns.sample import Column, distinct
from mumd.consumers.decoding.ids import snowflake_ms
from mumd.consumers.decoding.times import TimeReader
from mumd.consumers.errors import Ambiguous

Seconds = NDArray[np.float64]  # since 1970, NaN where unreadable
_CLOCK = r"^\s*\d\d?:\d\d[\d:. +-]*([APap]\.?[Mm]\.?)? ?[A-Z]{0,4}$"
_DATE_AND_CLOCK = r"^.{0,16}(\d{4}.{0,12}\d:\d\d|\d:\d\d.{0,20}\d{4}).{0,40}$"
_ZONED = r"^[\d.]{9,}$|\d(Z|\s?[+-]\d\d:?\d\d)\b|UTC|GMT"
_DAY = 86_400
_SAME_MOMENT = 1.6 * _DAY  # a date without a clock, in the farthest zone


class TimeDoubts(NamedTuple):
    """What speaks against a column, weightiest first."""

    unreadable: bool
    named_as_collected: bool
    unlike_id: bool
    collected: bool
    of_account: bool
    vague: bool


class TimeColumn:
    def __init__(self, column: Column, rank: names.Rank, text: str) -> None:
        self.column, self.rank = column, rank
        self.words = names.words_of(names.relative(column.name, text)[0])
        times = TimeReader("mdy").read(column.series)[0]
        if times.null_count() > column.series.null_count():
            times = min(times, TimeReader("dmy").read(column.series)[0], key=pl.Series.null_count)
        self.seconds: Seconds = times.dt.epoch("ms").cast(pl.Float64).to_numpy() / 1000
        self.known = self.seconds[~np.isnan(self.seconds)]
        self.step = next((step for step in (_DAY, 60) if not (self.known % step).any()), 1)
        self.exactness = (column.share(r"\d:\d\d|\d{9}") > 0.5, -self.step, column.share(_ZONED) > 0.5)

    def agrees(self, other: Seconds) -> bool:
        return _share(np.abs(self._minus(other)) < _SAME_MOMENT) > 0.5

    def restates(self, other: "TimeColumn") -> bool:
        """The same moments, but for the zone and the rounding."""
        aligned = other.step == _DAY or _share(self._minus(other.seconds) % 900 < other.step) > 0.9
        return aligned and self.agrees(other.seconds)

    def is_collection(self, other: Seconds) -> bool:
        """Posts made over a long time are collected later, and in a short one."""
        later = self._minus(other)
        spread = np.nanmax(other) - np.nanmin(other) if len(later) > 1 else 0
        return bool(spread and later.min() > 0 and np.ptp(self.known) * 20 < spread and self.step < spread)

    def _minus(self, other: Seconds) -> Seconds:
        gaps: Seconds = self.seconds - other
        return gaps[~np.isnan(gaps)]


def _share(facts: NDArray[np.bool_]) -> float:
    return float(facts.mean()) if len(facts) else 0.0


def choose_time(
    columns: Mapping[str, Column], text: Column, user: Column | None, tweet_id: Column | None
) -> Column | None:
    """`tweet_id` is a column whose values, if they are X's ids, hold the time of posting."""
    times = [TimeColumn(column, rank, text.name) for column, rank in _candidates(columns, text.name)]
    in_id = tweet_id and tweet_id.derived(
        snowflake_ms(tweet_id.expression).cast(pl.String), f"the time in {tweet_id.name}"
    )
    by_id = in_id.series.cast(pl.Float64).to_numpy() / 1000 if in_id else np.full(len(text.values), np.nan)
    users = user.values if user else ["-"] * len(text.values)
    authors, _, posts = distinct(users, text.values)

    def varies(time: TimeColumn) -> bool:
        """Among one author's posts, unlike the day on which their account was made."""
        known, _, pairs = distinct(users, time.column.values)
        return pairs > known

    def follows_another(time: TimeColumn) -> bool:
        return any(varies(other) and time.is_collection(other.seconds) for other in times)

    def doubts(time: TimeColumn) -> TimeDoubts:
        return TimeDoubts(
            unreadable=2 * len(time.known) <= len(time.column.filled),
            named_as_collected=bool(names.COLLECTING.search(time.words)),
            unlike_id=not time.agrees(by_id),
            collected=follows_another(time),
            of_account=posts > authors and not varies(time) and time.step != _DAY,
            vague=not names.POSTING.search(time.words),
        )

    readable = (time for time in times if len(time.known) or not time.rank.unusual)
    ranking = sorted(((doubts(time), time) for time in readable), key=lambda pair: (pair[0], pair[1].rank))
    if not ranking:
        return None
    (least, best), *others = ranking
    unlike_id = least.unlike_id and _is_from_x(tweet_id) and best.is_collection(by_id)
    if least.named_as_collected or unlike_id:
        return in_id if _is_from_x(tweet_id) and not np.isnan(by_id).all() else None
    for doubt, other in others:
        tied = (doubt, other.rank[:2]) == (least, best.rank[:2]) and not least.unreadable
        if tied and not other.agrees(best.seconds):
            raise Ambiguous("time", best.column.name, other.column.name)
    alike = [
        other for doubt, other in others if not (any(doubt[:2]) or doubt.collected) and other.restates(best)
    ]
    return max([best, *alike], key=lambda time: time.exactness).column


def _is_from_x(column: Column | None) -> bool:
    """Other platforms count their ids' time from other days."""
    return bool(column and (names.key_of(column.name) in names.TWEET_IDS[:3] or " in " in column.name))


def _candidates(columns: Mapping[str, Column], text: str) -> list[tuple[Column, names.Rank]]:
    ranks = names.ranked("time", columns, text)
    for name in [name for name in columns if name != text and not ranks]:
        words = names.words_of(name)
        if not (names.AUTHOR.search(words) or names.OTHER.search(words)):
            ranks |= {name: names.Rank(True, 0, 0)} if columns[name].share(_DATE_AND_CLOCK) > 0.9 else {}
    found = [(columns[name].unwrapped(), rank) for name, rank in ranks.items()]
    clocks = [column for column, _ in found if column.share(_CLOCK) > 0.5]
    for place, (date, rank) in enumerate(found):
        if clocks and date not in clocks and date.filled and not date.share(r"\d:\d\d|\d{9}"):
            joined = pl.concat_str(date.expression, clocks[0].expression, separator=" ", ignore_nulls=True)
            found[place] = date.derived(joined, f"{date.name}+{clocks[0].name}"), rank
    return [(column, rank) for column, rank in found if column not in clocks]

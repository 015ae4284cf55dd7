"""Reads the stream's pace from its dates, and tells which dates can be believed."""

import math
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats
from mumd.model.parts import Part

_STRETCH = 6 * 3600.0  # seconds: the half-life of "lately",
_FEWEST_POSTS = 250  # unless that is too few posts to tell a rise from chance,
_MOST_POSTS = 1_000_000  # or so many that a few minutes will do
_HISTORY = 24  # half-lives: on a young stream they are short enough to leave a past
_UNDATED_POSTS = 1000  # the half-life where there are no dates
_LAG = 64  # posts over which the pace is measured, which evens out small disorder
_NEIGHBOURS = 8
_STRAY = 30 * 86400.0  # seconds from its neighbours, beyond their own spread, that make a date a mistake


@dataclass(frozen=True)
class Moments:
    times: Floats  # posts: NaN where the date is missing or a mistake
    ticks: Floats  # posts: the half-lives of "lately" that pass with each

    def __getitem__(self, rows: slice) -> "Moments":
        return Moments(self.times[rows], self.ticks[rows])


class Pace:
    def __init__(self) -> None:
        self._latest: Floats = np.zeros(0)  # the dates of the last few posts
        self._posts = 0

    def read(self, times: Floats) -> Moments:
        believed, ticks = np.full(len(times), np.nan), np.full(len(times), 1 / _UNDATED_POSTS)
        dated = np.isfinite(times)
        if dated.any():
            believed[dated], ticks[dated] = self._read_dated(times[dated])
        seen, self._posts = self._posts + np.arange(1, len(times) + 1), self._posts + len(times)
        least = np.maximum(_HISTORY / seen, 1 / _MOST_POSTS)
        return Moments(believed, np.minimum(np.maximum(ticks, least), 1 / _FEWEST_POSTS))

    def save(self) -> Part:
        return Part({"latest": self._latest.copy()}, {"posts": self._posts})

    def restore(self, part: Part) -> None:
        self._latest, self._posts = part.arrays["latest"], part.facts["posts"]

    def _read_dated(self, times: Floats) -> tuple[Floats, Floats]:
        if not len(self._latest):
            self._latest = np.full(_LAG + _NEIGHBOURS, np.median(times[: _NEIGHBOURS + 1]))
        dates = np.concatenate([self._latest, times])
        self._latest = dates[len(times) :].copy()
        clock = _middle(_middle(dates, 1), 3)  # nearly the median of each nine
        gaps = np.abs(clock[_LAG:] - clock[:-_LAG]) / _LAG
        some = np.sort(dates[:: len(dates) // _LAG])
        spread = some[-len(some) // 4] - some[len(some) // 4]
        believed = np.where(np.abs(times - clock[_LAG:]) < _STRAY + 10 * spread, times, np.nan)
        return believed, gaps / _STRETCH


def known(time: float) -> float | None:
    return None if math.isnan(time) else time


def _middle(values: Floats, step: int) -> Floats:
    """The median of each three values that stand `step` apart."""
    first, second, third = values[: -2 * step], values[step:-step], values[2 * step :]
    middle: Floats = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return middle

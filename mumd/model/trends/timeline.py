"""Counts the posts of each topic and story by period. The period lengthens so that the size stays bounded.

Only periods with posts take room, so order of arrival, gaps and stray dates cost nothing.
"""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.parts import Part
from mumd.model.views import Series, Timeline

_MOST_PERIODS = 512
_MOST_CELLS = 100_000
_MOST_WAITING = 200_000
# In minutes. Each divides the next, and after a day they double.
_NEXT_PERIOD = {1: 5, 5: 15, 15: 30, 30: 60, 60: 180, 180: 360}
# A cell's key is a series (twice the id, plus one for a story), then the period's first minute since 1970.
_MINUTE_BITS = 27
_MINUTE = (1 << _MINUTE_BITS) - 1


class Volumes:
    def __init__(self) -> None:
        self._period, self._undated = 1, 0
        self._cells: Ints = np.zeros(0, np.int64)  # sorted
        self._posts: Ints = np.zeros(0, np.int64)
        self._waiting: list[Ints] = []
        self._waiting_posts = 0
        self._merges: dict[int, int] = {}

    @property
    def is_full(self) -> bool:
        """Whether it is time to settle."""
        return self._waiting_posts > _MOST_WAITING or len(self._waiting) > 1000

    def add(self, times: Floats, topics: Ints, stories: Ints, merges: dict[int, int]) -> None:
        dated = (times >= 0) & (times < 60.0 * _MINUTE)
        self._undated += len(times) - int(np.count_nonzero(dated))
        starts = (times[dated] / (60 * self._period)).astype(np.int64) * self._period
        for series in (2 * topics[dated].astype(np.int64), 2 * stories[dated] + 1):
            self._waiting.append((series << _MINUTE_BITS | starts)[series >= 0])
        self._waiting_posts += len(times)
        self._merges |= merges

    def settle(self, stories: Ints) -> None:
        """Counts the waiting posts in, and forgets all stories but these."""
        if not self._waiting:
            return
        cells, posts = np.unique(np.concatenate(self._waiting), return_counts=True)
        cells, posts = np.concatenate([self._cells, cells]), np.concatenate([self._posts, posts])
        series = self._after_merges(cells >> _MINUTE_BITS)
        kept = (series & 1 == 0) | np.isin(series, 2 * stories + 1)
        self._gather(series[kept], cells[kept] & _MINUTE, posts[kept])
        while self._is_too_fine():
            self._period = _NEXT_PERIOD.get(self._period, 2 * self._period)
            starts = (self._cells & _MINUTE) // self._period * self._period
            self._gather(self._cells >> _MINUTE_BITS, starts, self._posts)
        self._waiting, self._waiting_posts, self._merges = [], 0, {}

    def view(self, stories: set[int]) -> Timeline:
        series = self._cells >> _MINUTE_BITS
        firsts = np.flatnonzero(np.diff(series, prepend=-1))
        times, posts = (60.0 * (self._cells & _MINUTE)).tolist(), self._posts.tolist()
        bounds = [*firsts.tolist(), len(series)]
        shown = [
            Series("story" if key & 1 else "topic", key >> 1, times[start:end], posts[start:end])
            for key, start, end in zip(series[firsts].tolist(), bounds, bounds[1:], strict=False)
            if not key & 1 or key >> 1 in stories
        ]
        return Timeline(60.0 * self._period, shown, self._undated)

    def _after_merges(self, series: Ints) -> Ints:
        heirs: dict[int, int] = {}
        for story, heir in reversed(self._merges.items()):
            heirs[story] = heirs.get(heir, heir)
        rows = np.flatnonzero(np.isin(series, 2 * np.array(list(heirs), np.int64) + 1))
        series[rows] = [2 * heirs[story] + 1 for story in (series[rows] >> 1).tolist()]
        return series

    def _gather(self, series: Ints, starts: Ints, posts: Ints) -> None:
        cells = series << _MINUTE_BITS | starts
        order = np.argsort(cells, kind="stable")
        firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        self._cells, self._posts = cells[order[firsts]], np.add.reduceat(posts[order], firsts)

    def _is_too_fine(self) -> bool:
        periods = np.count_nonzero(np.diff(np.sort(self._cells & _MINUTE), prepend=-1))
        return bool(periods > _MOST_PERIODS or (len(self._cells) > _MOST_CELLS and periods > 1))

    def save(self) -> Part:
        posts = self._posts.astype(np.min_scalar_type(self._posts.max(initial=0)))
        facts = {"period": self._period, "undated": self._undated}
        return Part({"cells": self._cells.copy(), "posts": posts}, facts)

    def restore(self, part: Part) -> None:
        self._cells, self._posts = part.arrays["cells"], part.arrays["posts"].astype(np.int64)
        self._period, self._undated = part.facts["period"], part.facts["undated"]

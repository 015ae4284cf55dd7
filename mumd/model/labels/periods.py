"""Each topic's terms by day, week and month, and its label for any period."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from mumd.arrays import Floats, Ints, spans
from mumd.model.labels.choice import choose_labels
from mumd.model.labels.counts import EVERY_POST, TermCounts
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.parts import Part

PERIOD_PARTS = "labels_by_period", "labels_by_latest_period"
DAY, WEEK, MONTH = LEVELS = range(3)  # in UTC, with weeks from Monday
# A group here is a cell: its level, the period's number since 1970, and the topic.
_LEVEL_SHIFT, _PERIOD_SHIFT = 32, 16
_TOPIC = (1 << _PERIOD_SHIFT) - 1
_DAY_SECONDS, _LAST_SECOND = 86_400, 5e9
_SEASON_SECONDS = 61 * _DAY_SECONDS
_SLACK = 1.25  # whole weeks or months may stand for a period that is this much shorter
_UNITS = "D", "W", "M"
_THURSDAY = 3  # NumPy's weeks start on a Thursday, as 1970 did
_MOST_CACHED = 2_000

_Rows = tuple[int, int]  # a range of the sorted cells


def _periods(seconds: Floats, level: int) -> Ints:
    days = (seconds // _DAY_SECONDS).astype(np.int64) + _THURSDAY * (level == WEEK)
    return days.astype("M8[D]").astype(f"M8[{_UNITS[level]}]").astype(np.int64)


def _starts(periods: Ints, level: int) -> Floats:
    days = periods.astype(f"M8[{_UNITS[level]}]").astype("M8[D]").astype(np.int64)
    return (days - _THURSDAY * (level == WEEK)) * float(_DAY_SECONDS)


def _cells(level: int, periods: Ints) -> Ints:
    return level << _LEVEL_SHIFT | periods << _PERIOD_SHIFT


def cells_of(times: Floats, topics: Ints, level: int) -> Ints:
    """Each post's cell, or -1 if it has no date."""
    is_dated = (times >= 0) & (times < _LAST_SECOND)
    return np.where(is_dated, _cells(level, _periods(np.where(is_dated, times, 0), level)) | topics, -1)


def add_cells(cells: TermCounts, more: TermCounts) -> TermCounts:
    """Keeps each cell's best terms, and drops the oldest periods of a level that has too many."""
    is_touched = np.isin(cells.groups, more.groups[more.terms == EVERY_POST])
    changed = TermCounts.join([cells[is_touched], more]).summed().best(_P.period_terms)
    cells = TermCounts.join([cells[~is_touched], changed])
    for level, most in enumerate(_P.period_rows):
        is_level = cells.groups >> _LEVEL_SHIFT == level
        if np.count_nonzero(is_level) > most:
            cells = cells[~is_level | (cells.groups > np.sort(cells.groups[is_level])[-most - 1] | _TOPIC)]
    return cells


class PeriodCounts:
    """Labels for any period, from the stored cells."""

    def __init__(self, parts: Sequence[Part], survivors: Ints) -> None:
        """`survivors` has, by topic id, the topic that it counts towards."""
        self._words = list({word: None for part in parts for word in part.facts["words"]})
        self._survivors, numbers = survivors, {word: number for number, word in enumerate(self._words)}

        def number(words: list[str]) -> Ints:
            return np.array([numbers[word] for word in words], np.int64)

        cells = TermCounts.join([TermCounts.load(part, number) for part in (None, *parts)])
        cells = cells[cells.groups & _TOPIC < len(survivors)]
        self._cells = cells[np.argsort(cells.groups, kind="stable")]
        self._labels: dict[_Rows, dict[int, str]] = {}

    def labels(self, periods: Sequence[tuple[float, float]]) -> list[dict[int, str]]:
        """By topic. Where one has too few posts the period is widened, and if that fails it is left out."""
        if not periods:
            return []
        if len(self._labels) > _MOST_CACHED:
            self._labels.clear()
        covers = self._covers(*np.clip(periods, 0, _LAST_SECOND).T)
        self._choose(list({rows for cover in covers for rows in cover} - self._labels.keys()))
        return [reduce(or_, (self._labels[rows] for rows in reversed(cover)), {}) for cover in covers]

    def _covers(self, starts: Floats, ends: Floats) -> list[list[_Rows]]:
        """For each period: the cells that cover it most closely, and then wider and wider ones."""
        rows, lengths = [], []
        for level, margin in ((DAY, 0), (WEEK, 0), (MONTH, 0), (MONTH, _SEASON_SECONDS)):
            first = _periods(np.maximum(starts - margin, 0), level)
            span = np.array([first, _periods(np.maximum(starts, ends - 1) + margin, level) + 1])
            rows.append(zip(*np.searchsorted(self._cells.groups, _cells(level, span)).tolist(), strict=True))
            lengths.append(np.diff(_starts(span, level), axis=0)[0])
        closest = np.max([level * (lengths[level] <= _SLACK * lengths[DAY]) for level in LEVELS], 0)
        return [cover[level:] for level, *cover in zip(closest.tolist(), *rows, strict=True)]

    def _choose(self, wanted: list[_Rows]) -> None:
        if not wanted:
            return
        starts, ends = np.array(wanted).T
        cells = self._cells[spans(starts, ends - starts)]
        places = np.repeat(np.arange(len(wanted)), ends - starts)
        counts = cells.regrouped(places << _PERIOD_SHIFT | self._survivors[cells.groups & _TOPIC]).summed()
        is_enough = (counts.terms == EVERY_POST) & (counts.samples >= _P.least_samples)
        counts = counts[np.isin(counts.groups, counts.groups[is_enough])]
        self._labels |= {rows: {} for rows in wanted}
        for group, label in choose_labels(counts, self._words).items():
            if label.text:
                self._labels[wanted[group >> _PERIOD_SHIFT]][group & _TOPIC] = label.text

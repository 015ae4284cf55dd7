"""Each topic's terms by day, week and month, and its label for any period."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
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

_Span = tuple[int, int]  # some periods of one level: their first cell, and the one after their last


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


@dataclass(frozen=True)
class PeriodCells:
    """The cells of one stored part, in order. Decoding the large part is slow, and it seldom changes."""

    counts: TermCounts
    numbers: dict[str, int]  # of its words, and of those of the part before it

    @staticmethod
    def load(part: Part | None, before: "PeriodCells | None" = None) -> "PeriodCells":
        numbers = dict(before.numbers) if before else {}
        counts = TermCounts.load(
            part, lambda words: np.array([numbers.setdefault(w, len(numbers)) for w in words], np.int64)
        )
        return PeriodCells(counts[np.argsort(counts.groups, kind="stable")], numbers)


class PeriodCounts:
    """Labels for any period, from the stored cells."""

    def __init__(self, parts: Sequence[PeriodCells], survivors: Ints) -> None:
        """`survivors` has, by topic id, the topic that it counts towards."""
        self._tables, self._words = [part.counts for part in parts], list(parts[-1].numbers)
        self._survivors = np.pad(survivors, (0, _TOPIC + 1 - len(survivors)), constant_values=_TOPIC)
        self._labels: dict[_Span, dict[int, str]] = {}  # empty text where a topic has too few posts

    def labels(self, periods: Sequence[tuple[float, float]], topics: Collection[int]) -> list[dict[int, str]]:
        """By topic. Where one has too few posts the period is widened, and if that fails it is left out."""
        if not topics:
            return [{} for _ in periods]
        if len(self._labels) > _MOST_CACHED:
            self._labels.clear()
        covers = _covers(*np.clip(np.reshape(periods, (-1, 2)), 0, _LAST_SECOND).T)
        wanted = set(topics)
        if missing := {s for cover in covers for s in cover if not wanted <= self._labels.get(s, {}).keys()}:
            self._choose(list(missing), wanted)
        found = {s: {t: self._labels[s][t] for t in wanted if self._labels[s][t]} for s in {*chain(*covers)}}
        return [reduce(or_, (found[span] for span in reversed(cover)), {}) for cover in covers]

    def _choose(self, periods: list[_Span], topics: set[int]) -> None:
        is_wanted, chosen = np.zeros(_TOPIC + 1, np.bool_), []
        is_wanted[list(topics)] = True
        for table in self._tables:
            starts, ends = np.searchsorted(table.groups, np.array(periods).T)
            rows, places = spans(starts, ends - starts), np.repeat(np.arange(len(periods)), ends - starts)
            survivors = self._survivors[table.groups[rows] & _TOPIC]
            kept = is_wanted[survivors]
            chosen.append(table[rows[kept]].regrouped(places[kept] << _PERIOD_SHIFT | survivors[kept]))
        counts = TermCounts.join(chosen).summed()
        is_enough = (counts.terms == EVERY_POST) & (counts.samples >= _P.least_samples)
        counts = counts[np.isin(counts.groups, counts.groups[is_enough])]
        for span in periods:
            self._labels.setdefault(span, {}).update(dict.fromkeys(topics, ""))
        for group, label in choose_labels(counts, self._words).items():
            self._labels[periods[group >> _PERIOD_SHIFT]][group & _TOPIC] = label.text


def _covers(starts: Floats, ends: Floats) -> list[list[_Span]]:
    """For each period: the cells that cover it most closely, and then wider and wider ones."""
    covers, lengths = [], []
    for level, margin in ((DAY, 0), (WEEK, 0), (MONTH, 0), (MONTH, _SEASON_SECONDS)):
        first = _periods(np.maximum(starts - margin, 0), level)
        span = np.array([first, _periods(np.maximum(starts, ends - 1) + margin, level) + 1])
        covers.append(zip(*_cells(level, span).tolist(), strict=True))
        lengths.append(np.diff(_starts(span, level), axis=0)[0])
    closest = np.max([level * (lengths[level] <= _SLACK * lengths[DAY]) for level in LEVELS], 0)
    return [cover[level:] for level, *cover in zip(closest.tolist(), *covers, strict=True)]

"""Measures how far the share of a topic or story has risen against its own past.

Each has two decayed counts: its posts lately, and over a far longer time. The rise is the log likelihood
ratio of "its share has changed" against "it has not", so it grows with both the change and the evidence.
"""

import numpy as np

from mumd.arrays import Floats, Ints, Mask, grown
from mumd.model.jit import kernel
from mumd.model.record_arrays import Arrays, Records, pack, records, unpack
from mumd.model.trends.pace import Moments

_PAST = 28  # times as long as "lately": a week against six hours, so the daily round is not news
_LEAST_RISE = 4.0  # below this, chance would fill the list
_LEAST_RATIO = 1.2  # in a fast stream, even a trifling change is beyond chance
_TRENDING_RISE = 35.0  # about a dozen posts out of nowhere
_TRENDING_ODDS = 4.0  # times the odds that a post had before of being about it
_TRENDING_SHARE = 0.002  # of all posts, which keeps the events of a fast stream few
_AGAIN = 64.0  # to trend again it must beat its last rise by this, halved each six hours: a day and a half
_LONGEST_COUNT = 50_000  # posts, over which a growing weight stays finite


class Rises:
    """Rows stand for topics or stories."""

    def __init__(self, rows: int = 0) -> None:
        self.table = records(
            rows,
            lately=float,
            ever=float,
            bar=float,  # the rise that it needs to trend again
            highest=float,  # its highest rise,
            peaked=float,  # and the time of that
        )
        self._totals = np.zeros(2)  # of all posts: lately, and ever

    def count(self, rows: Ints, sampled: Mask, moments: Moments) -> Ints:
        """Counts each sampled post towards its row, if it has one. Returns the posts that began a trend."""
        self.table = grown(self.table, int(rows.max(initial=0)) + 1)
        began = np.zeros(len(rows), np.bool_)
        for start in range(0, len(rows), _LONGEST_COUNT):
            some = slice(start, start + _LONGEST_COUNT)
            posts = (rows[some].astype(np.int64), sampled[some], moments.ticks[some], moments.times[some])
            _count(self.table, self._totals, *posts, began[some])
        return np.flatnonzero(began)

    def rising(self) -> dict[int, tuple[int, float, float]]:
        """For each row that rose: its posts lately, those expected, and its rise."""
        lately, ever = self.table["lately"], self.table["ever"]
        all_lately, all_ever = self._totals.tolist()
        found = {}
        for row in np.flatnonzero((lately >= 3) & (lately * all_ever > _LEAST_RATIO * ever * all_lately)):
            if (rise := _rise(lately[row], ever[row], all_lately, all_ever)) >= _LEAST_RISE:
                expected = all_lately * (ever[row] - lately[row]) / (all_ever - all_lately)
                found[int(row)] = round(lately[row]), round(float(expected), 1), round(rise, 1)
        return found

    def merge(self, rows: Ints, into: Ints) -> None:
        merged = self.table[rows]
        for field, join in {"lately": np.add, "ever": np.add, "bar": np.fmax, "highest": np.fmax}.items():
            join.at(self.table[field], into, merged[field])
        highest = merged["highest"] == self.table["highest"][into]
        self.table["peaked"][into[highest]] = merged["peaked"][highest]

    def save(self, name: str) -> Arrays:
        return pack(name, self.table) | {f"{name}.totals": np.append(self._totals, len(self.table))}

    def restore(self, name: str, arrays: Arrays) -> None:
        self._totals = arrays[f"{name}.totals"][:2].copy()
        self.table = np.zeros(int(arrays[f"{name}.totals"][2]), self.table.dtype)
        unpack(name, self.table, arrays)


@kernel
def _rise(lately: float, ever: float, all_lately: float, all_ever: float) -> float:
    earlier, share = max(ever - lately, 1e-9), ever / all_ever
    all_earlier = max(all_ever - all_lately, 1e-9)
    return float(
        lately * np.log(lately / (share * all_lately)) + earlier * np.log(earlier / (share * all_earlier))
    )


@kernel
def _count(
    table: Records, totals: Floats, rows: Ints, sampled: Mask, ticks: Floats, times: Floats, began: Mask
) -> None:
    new, lasting = 1.0, 1.0  # a post's weight in either count: it grows, in place of all the others decaying
    for post in range(len(rows)):
        new *= 1 + np.log(2) * ticks[post]
        lasting *= 1 + np.log(2) * ticks[post] / _PAST
        totals[0] += new * sampled[post]
        totals[1] += lasting * sampled[post]
        if sampled[post] and rows[post] >= 0:
            entry = table[rows[post]]
            entry["lately"] += new
            entry["ever"] += lasting
            lately, ever = entry["lately"] / new, entry["ever"] / lasting
            all_lately, all_ever = totals[0] / new, totals[1] / lasting
            others_lately, others_earlier = all_lately - lately, all_ever - all_lately - (ever - lately)
            if lately > 3 and lately * others_earlier > _TRENDING_ODDS * (ever - lately) * others_lately:
                rise = _rise(lately, ever, all_lately, all_ever)
                if rise > entry["highest"]:
                    entry["highest"], entry["peaked"] = rise, times[post]
                if rise > max(_TRENDING_RISE, entry["bar"] / new) and lately > _TRENDING_SHARE * all_lately:
                    began[post], entry["bar"] = True, _AGAIN * rise * new
    totals[0] /= new
    totals[1] /= lasting
    for row in range(len(table)):
        table[row]["lately"] /= new
        table[row]["ever"] /= lasting
        table[row]["bar"] /= new

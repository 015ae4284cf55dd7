"""Notices the post with which a story begins to trend."""

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.jit import kernel
from mumd.model.record_arrays import Arrays, Records, pack, records, unpack
from mumd.model.trends.rise import TREND, rise

_LONGEST_STEP = 50_000  # posts, over which the growing weight of forward decay stays finite
_rise = kernel(rise)


class BurstDetector:
    """Each row has two decayed counts of posts: a recent one, and one with a far longer half-life."""

    def __init__(self, rows: int) -> None:
        self.table = records(
            rows,
            recent=float,
            lasting=float,
            threshold=float,  # the rise that it needs to trend again
            highest=float,  # its highest rise
        )
        self._totals = np.zeros(3)  # of all posts: recent, lasting and undecayed

    def count(self, rows: Ints, sampled: Mask, gaps: Floats) -> Ints:
        """Counts each sampled post towards its row, if it has one. Returns the posts that began a trend."""
        began = np.zeros(len(rows), np.bool_)
        for start in range(0, len(rows), _LONGEST_STEP):
            some = slice(start, start + _LONGEST_STEP)
            _count(self.table, self._totals, rows[some], sampled[some], gaps[some], began[some])
        return np.flatnonzero(began)

    def merge(self, rows: Ints, into: Ints) -> None:
        merged = self.table[rows]
        for field in ("recent", "lasting"):
            np.add.at(self.table[field], into, merged[field])
        for field in ("threshold", "highest"):
            np.fmax.at(self.table[field], into, merged[field])

    def save(self) -> Arrays:
        return pack("bursts", self.table) | {"bursts.totals": self._totals.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._totals = arrays["bursts.totals"].copy()
        unpack("bursts", self.table, arrays)


@kernel
def _count(table: Records, totals: Floats, rows: Ints, sampled: Mask, gaps: Floats, began: Mask) -> None:
    fast, slow = 1.0, 1.0  # a new post's weight in either count
    for post in range(len(rows)):
        totals[2] += 1
        half_lives = (TREND.undated_gap if np.isnan(gaps[post]) else gaps[post]) / TREND.window
        half_lives = max(half_lives, TREND.young / totals[2], 1 / TREND.most_posts)
        decay = np.log(2) * min(half_lives, 1 / TREND.fewest_posts)
        fast, slow = fast * (1 + decay), slow * (1 + decay / TREND.past)
        totals[0] += fast * sampled[post]
        totals[1] += slow * sampled[post]
        if sampled[post] and rows[post] >= 0:
            entry = table[rows[post]]
            entry["recent"] += fast
            entry["lasting"] += slow
            recent, all_recent = entry["recent"] / fast, totals[0] / fast
            earlier, all_earlier = entry["lasting"] / slow - recent, totals[1] / slow - all_recent
            if recent > 3 and recent * (all_earlier - earlier) > TREND.event_odds * earlier * (
                all_recent - recent
            ):
                score = _rise(recent, max(earlier, 0.0), all_recent, all_earlier)
                entry["highest"] = max(entry["highest"], score)
                needed = max(TREND.event_rise, entry["threshold"] / fast)
                if score > needed and recent > TREND.event_share * all_recent:
                    began[post], entry["threshold"] = True, TREND.repeat_factor * score * fast
    totals[0] /= fast
    totals[1] /= slow
    for row in range(len(table)):
        table[row]["recent"] /= fast
        table[row]["lasting"] /= slow
        table[row]["threshold"] /= fast

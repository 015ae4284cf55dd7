"""The stream's own time."""

import time

import numpy as np

from mumd.arrays import Floats

_EARLIEST = 366 * 86_400.0  # anything in 1970 is a zero that stood for "unknown"
_CLOCK_SKEW = 86_400.0


class ClockParameters:
    neighbours = 501  # posts against which a date is judged; wrong dates need a quarter of them to pass
    spreads = 20  # a date is wrong if it is this many interquartile ranges later than their median
    lag = 64  # posts over which the pace is measured, which evens out small disorder


_P = ClockParameters


def possible_times(seconds: Floats) -> Floats:
    """NaN in place of each date that no post can have."""
    return np.where((seconds >= _EARLIEST) & (seconds <= time.time() + _CLOCK_SKEW), seconds, np.nan)


class Clock:
    """`now` is the latest date so far, outliers aside, so it is the same in any order of posts."""

    def __init__(self, now: float | None) -> None:
        self.now = now
        self._latest: Floats = np.empty(0)  # the dates of the last posts read

    def advance(self, times: Floats) -> Floats:
        """Returns the pace at each post: the mean seconds between those before it, or NaN without a date."""
        gaps, dated = np.full(len(times), np.nan), np.isfinite(times)
        if count := int(np.count_nonzero(dated)):
            dates = np.concatenate([self._latest, times[dated]])
            self._latest = dates[-_P.neighbours :]
            if self.now is None or dates.max() > self.now:
                self._move(dates)
            padded = np.concatenate([np.full(_P.lag + 8, dates[0]), dates])[-count - _P.lag - 8 :]
            smooth = _median_of_three(_median_of_three(padded, 1), 3)  # nearly the median of each nine
            gaps[dated] = np.abs(smooth[_P.lag :] - smooth[: -_P.lag]) / _P.lag
        return gaps

    def _move(self, dates: Floats) -> None:
        size = min(len(dates), _P.neighbours)
        if (
            self.now is not None and size < _P.neighbours
        ):  # after a restart, a few posts cannot vouch for each other
            dates, size = np.append(np.full(max(_P.lag - size, 0), self.now), dates), max(size, _P.lag)
        blocks = np.sort(np.append(dates[:size], dates[len(dates) % size :]).reshape(-1, size))
        low, middle, high = (blocks[:, (size - 1) * quarter // 4, None] for quarter in (1, 2, 3))
        believed = blocks[blocks <= middle + _P.spreads * (high - low)]
        self.now = float(believed.max(initial=self.now or 0.0))


def _median_of_three(values: Floats, step: int) -> Floats:
    """Of each three values that stand `step` apart."""
    first, second, third = values[: -2 * step], values[step:-step], values[2 * step :]
    median: Floats = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return median

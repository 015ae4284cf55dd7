"""The stream's own time."""

import time

import numpy as np

from mumd.arrays import Floats

_REMEMBERED = 501  # posts; a wild date needs a majority of them to move the clock
_EARLIEST = 366 * 86_400.0  # anything in 1970 is a zero that stood for "unknown"
_CLOCK_SKEW = 86_400.0


def possible_times(seconds: Floats) -> Floats:
    """NaN in place of each date that no post can have."""
    return np.where((seconds >= _EARLIEST) & (seconds <= time.time() + _CLOCK_SKEW), seconds, np.nan)


class Clock:
    """The median time of the latest posts."""

    def __init__(self, now: float | None) -> None:
        self.now = now
        self._latest: Floats = np.empty(0) if now is None else np.full(_REMEMBERED, now)

    def advance(self, times: Floats) -> float | None:
        self._latest = np.concatenate([self._latest, times[~np.isnan(times)]])[-_REMEMBERED:]
        if len(self._latest):
            middle = len(self._latest) // 2
            self.now = float(np.partition(self._latest, middle)[middle])
        return self.now

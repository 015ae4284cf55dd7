"""A timer for work that is due now and then."""

import time


class Timer:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.restart()

    def restart(self) -> None:
        self._next = time.monotonic() + self._seconds

    def due(self) -> bool:
        """True at most once in each period."""
        if time.monotonic() < self._next:
            return False
        self.restart()
        return True

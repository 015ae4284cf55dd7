"""Raises an alarm when topic shares move, the topics fit worse, or more words are unknown.

Each signal is the mean of a block of posts, watched by river's ADWIN.
"""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.parts import Part
from mumd.model.views import Event

_BLOCK = 500  # heard posts
_MOST_BLOCKS = 400  # that a detector looks back over
_LEAST_BLOCKS = 10  # before which ADWIN cannot tell anything, and need not be imported
# ADWIN's bound has a term of fixed size, so a signal's unit sets the least change that it notices soon.
_SHARES_UNIT = 0.02  # of all posts, that would have to change topic
_FIT_UNIT = 0.04  # standard deviations of a post's fit
_UNKNOWN_UNIT = 0.01  # of all words


class Signal:
    """ADWIN, and the inputs from which it can be built again."""

    def __init__(self, values: list[float]) -> None:
        self.values = values
        self._detector: Any = None

    def rose(self, value: float) -> bool:
        """Adds a value. After a change either way, the signal starts afresh."""
        self.values.append(value)
        if len(self.values) == _MOST_BLOCKS:
            self.values, self._detector = self.values[_MOST_BLOCKS // 2 :], None
        if len(self.values) < _LEAST_BLOCKS:
            return False
        if self._detector is None:
            from river.drift import ADWIN

            self._detector = ADWIN(clock=1)  # type: ignore[no-untyped-call]
            for earlier in self.values[:-1]:
                self._detector.update(earlier)
        self._detector.update(value)
        if not self._detector.drift_detected:
            return False
        rose = bool(self._detector.estimation > np.mean(self.values))
        self.values, self._detector = [], None
        return rose


class Drift:
    def __init__(self) -> None:
        self._signals = {name: Signal([]) for name in ("shares", "fit", "unknown")}
        self._waiting: Floats = np.zeros((4, 0))  # topic, fit, unknown words and words of each post
        self._usual: Floats = np.zeros(0)  # posts by topic id, since the shares last moved
        self._spread = 0.0  # of a post's fit

    def watch(self, topics: Ints, fit: Floats, unknown: Ints, words: Ints, times: Floats) -> list[Event]:
        ahead = self._waiting.shape[1]
        posts = np.concatenate([self._waiting, [topics, fit, unknown, words]], axis=1)
        ends = range(_BLOCK, posts.shape[1] + 1, _BLOCK)
        self._waiting = posts[:, len(ends) * _BLOCK :].copy()
        return [
            Event("drift", detail, topic, time=None if np.isnan(time) else time)
            for end in ends
            for time in [float(times[end - ahead - 1])]
            for detail, topic in self._judge(*posts[:, end - _BLOCK : end])
        ]

    def _judge(self, topics: Floats, fit: Floats, unknown: Floats, words: Floats) -> list[tuple[str, Any]]:
        alarms: list[tuple[str, int | None]] = []
        share = unknown.sum() / max(words.sum(), 1)
        if self._signals["unknown"].rose(share / _UNKNOWN_UNIT):
            alarms.append((f"Unknown words have risen to {share:.0%} of all words.", None))
        scored = topics >= 0
        if np.count_nonzero(scored) < _BLOCK // 10:
            return alarms
        self._spread = self._spread or float(fit[scored].std())
        if self._spread and self._signals["fit"].rose(-fit[scored].mean() / self._spread / _FIT_UNIT):
            alarms.append(("The topics fit new posts worse than before.", None))
        return alarms + self._judge_shares(
            np.bincount(topics[scored].astype(int), minlength=len(self._usual))
        )

    def _judge_shares(self, counts: Ints) -> list[tuple[str, int | None]]:
        usual = np.zeros(len(counts))
        usual[: len(self._usual)] = self._usual
        self._usual = usual + counts
        if not usual.any():
            return []
        before, now, signal = usual / usual.sum(), counts / counts.sum(), self._signals["shares"]
        if usual.sum() > _MOST_BLOCKS * _BLOCK:
            self._usual /= 2
        if not signal.rose(np.abs(now - before).sum() / 2 / _SHARES_UNIT):
            return []
        self._usual, topic = np.zeros(0), int(np.abs(now - before).argmax())
        change = f"topic {topic} went from {before[topic]:.1%} to {now[topic]:.1%} of posts"
        return [(f"Topic shares have moved: {change}.", topic)]

    def save(self) -> Part:
        signals = {name: np.array(signal.values) for name, signal in self._signals.items()}
        arrays = {"waiting": self._waiting.copy(), "usual": self._usual.copy()}
        return Part(arrays | signals, {"spread": self._spread})

    def restore(self, part: Part) -> None:
        self._signals = {name: Signal(part.arrays[name].tolist()) for name in self._signals}
        self._waiting, self._usual = part.arrays["waiting"], part.arrays["usual"]
        self._spread = part.facts["spread"]

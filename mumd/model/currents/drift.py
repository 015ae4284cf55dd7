"""Raises an alarm when topic shares move, the topics fit worse, or more words are unknown.

Each signal is the mean of a block of posts, watched by river's ADWIN.
"""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.currents.pace import known
from mumd.model.parts import Part
from mumd.model.views import Event

_BLOCK = 500  # heard posts
_LEAST_SCORED = 100  # posts in a block, for its shares and fit to mean anything
_MOST_BLOCKS = 400  # that a detector looks back over
_LEAST_BLOCKS = 10  # before which ADWIN cannot tell anything, and need not be imported
# ADWIN's bound has a term of fixed size, so a signal's unit sets the least change that it notices soon.
_SHARES_UNIT = 0.02  # of all posts, that would have to change topic
_FIT_UNIT = 0.04  # standard deviations of a post's fit
_UNKNOWN_UNIT = 0.01  # of all words

Alarm = tuple[str, int | None] | None  # a sentence, and the topic that it is about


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
        self._waiting: Floats = np.zeros((5, 0))  # the columns given to `watch`, short of a block
        self._usual: Floats = np.zeros(0)  # posts by topic id, since the shares last moved
        self._spread = 0.0  # of a post's fit

    def watch(self, topics: Ints, fit: Floats, unknown: Ints, words: Ints, times: Floats) -> list[Event]:
        columns = np.concatenate([self._waiting, [topics, fit, unknown, words, times]], axis=1)
        whole = columns.shape[1] // _BLOCK * _BLOCK
        self._waiting = columns[:, whole:].copy()
        return self._judge(*columns[:, :whole].reshape(5, -1, _BLOCK)) if whole else []

    def _judge(
        self, topics: Floats, fit: Floats, unknown: Floats, words: Floats, times: Floats
    ) -> list[Event]:
        """All are blocks × posts."""
        scored = (topics >= 0) & np.isfinite(fit)
        sizes, strange = scored.sum(axis=1), unknown.sum(axis=1) / np.maximum(words.sum(axis=1), 1)
        fits = np.where(scored, fit, 0).sum(axis=1) / np.maximum(sizes, 1)
        events = []
        for block, time in enumerate(times[:, -1].tolist()):
            alarms = [self._watch_unknown(strange[block])]
            if sizes[block] >= _LEAST_SCORED:
                self._spread = self._spread or float(fit[block, scored[block]].std())
                alarms += [self._watch_fit(fits[block]), self._watch_shares(topics[block, scored[block]])]
            events += [Event("drift", *alarm, time=known(time)) for alarm in alarms if alarm]
        return events

    def _watch_unknown(self, share: float) -> Alarm:
        if self._signals["unknown"].rose(share / _UNKNOWN_UNIT):
            return f"Unknown words have risen to {share:.0%} of all words.", None
        return None

    def _watch_fit(self, fit: float) -> Alarm:
        if self._spread and self._signals["fit"].rose(-fit / self._spread / _FIT_UNIT):
            return "The topics fit new posts worse than before.", None
        return None

    def _watch_shares(self, topics: Floats) -> Alarm:
        counts = np.bincount(topics.astype(np.int64), minlength=len(self._usual))
        usual, posts = np.append(self._usual, np.zeros(len(counts) - len(self._usual))), self._usual.sum()
        self._usual = usual / (2 if posts > _MOST_BLOCKS * _BLOCK else 1) + counts
        if not posts:
            return None
        changes = np.abs(counts / len(topics) - usual / posts)
        if not self._signals["shares"].rose(changes.sum() / 2 / _SHARES_UNIT):
            return None
        self._usual, topic = np.zeros(0), int(changes.argmax())
        change = f"from {usual[topic] / posts:.1%} to {counts[topic] / len(topics):.1%} of posts"
        return f"Topic shares have moved: topic {topic} went {change}.", topic

    def save(self) -> Part:
        signals = {name: np.array(signal.values) for name, signal in self._signals.items()}
        arrays = {"waiting": self._waiting.copy(), "usual": self._usual.copy()}
        return Part(arrays | signals, {"spread": self._spread})

    def restore(self, part: Part) -> None:
        self._signals = {name: Signal(part.arrays[name].tolist()) for name in self._signals}
        self._waiting, self._usual = part.arrays["waiting"], part.arrays["usual"]
        self._spread = part.facts["spread"]

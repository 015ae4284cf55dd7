"""Raises an alarm when a topic's share moves, the topics fit worse, or more words are unknown.

Each signal is the mean of a block of posts, watched by river's ADWIN.
"""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.parts import Part
from mumd.model.views import Event


class DriftParameters:
    block = 500  # sampled posts
    least_scored = 100  # posts in a block, for its shares and fit to mean anything
    most_blocks = 256  # that a detector looks back over
    least_blocks = 10  # before which ADWIN cannot tell anything, and need not be imported
    check_every = 4  # blocks
    # ADWIN's bound has a term of fixed size, so a signal's unit sets the least change that it notices soon.
    share_unit = 0.02  # of all posts
    fit_unit = 0.06  # standard deviations of a post's fit
    unknown_unit = 0.015  # of all words


_P = DriftParameters
Change = tuple[int, float, float]  # a signal's number, and its mean before and since


class Signals:
    """An ADWIN for each of some numbered signals, and the inputs from which they can be built again."""

    def __init__(self, unit: float, history: Floats) -> None:
        self._unit, self._rows = unit, list(history)  # blocks × signals
        self._detectors: dict[int, Any] = {}

    @property
    def history(self) -> Floats:
        history = np.zeros((len(self._rows), len(self._rows[-1]) if self._rows else 0))
        for block, row in enumerate(self._rows):
            history[block, : len(row)] = row
        return history

    def add(self, values: Floats) -> Change | None:
        """The largest change that these values confirm. After one, all the signals start afresh."""
        missing = len(self._rows[-1]) - len(values) if self._rows else 0
        self._rows.append(np.append(values, np.zeros(missing)) if missing > 0 else values)
        if len(self._rows) == _P.most_blocks:
            self._rows, self._detectors = self._rows[_P.most_blocks // 2 :], {}
        if len(self._rows) < _P.least_blocks:
            return None
        changes = [self._change(signal) for signal in self._update()]
        if changes:
            self._rows, self._detectors = [], {}
        return max(changes, key=lambda change: abs(change[1] - change[2]), default=None)

    def _update(self) -> list[int]:
        """The signals that changed."""
        if not self._detectors:
            self._start()
        latest = (self._rows[-1] / self._unit).tolist()
        for signal, detector in self._detectors.items():
            detector.update(latest[signal])
        if len(self._rows) % _P.check_every:
            return []
        return [signal for signal, detector in self._detectors.items() if detector.drift_detected]

    def _start(self) -> None:
        """A signal that begins late waits for the next start: a topic's birth is no change in the stream."""
        from river.drift import ADWIN

        history = self.history / self._unit
        for signal in np.flatnonzero(history[: _P.least_blocks].any(axis=0)).tolist():
            self._detectors[signal] = detector = ADWIN(clock=_P.check_every)
            for value in history[:-1, signal].tolist():
                detector.update(value)

    def _change(self, signal: int) -> Change:
        values = self.history[:, signal]
        sizes = np.arange(1, len(values))
        sums = np.cumsum(values - values.mean())[:-1]
        split = int(np.argmax(sums**2 / (sizes * sizes[::-1]))) + 1  # where the two means differ most surely
        return signal, float(values[:split].mean()), float(values[split:].mean())


class DriftDetector:
    def __init__(self, part: Part | None = None) -> None:
        arrays = part.arrays if part else {}
        self._shares, self._fit, self._unknown = (
            Signals(unit, arrays.get(name, np.zeros((0, 0))))
            for name, unit in (("shares", _P.share_unit), ("fit", _P.fit_unit), ("unknown", _P.unknown_unit))
        )
        self._waiting: Floats = arrays.get("waiting", np.zeros((5, 0)))  # the columns of less than a block
        self._spread: float = part.facts["spread"] if part else 0.0  # of a post's fit

    def watch(self, topics: Ints, fit: Floats, unknown: Ints, words: Ints, times: Floats) -> list[Event]:
        columns = np.concatenate([self._waiting, [topics, fit, unknown, words, times]], axis=1)
        whole = columns.shape[1] // _P.block * _P.block
        self._waiting = columns[:, whole:].copy()
        events = []
        for start in range(0, whole, _P.block):
            block = columns[:, start : start + _P.block]
            time = None if np.isnan(block[-1, -1]) else float(block[-1, -1])
            events += [Event("drift", detail, topic, time=time) for detail, topic in self._judge(*block[:-1])]
        return events

    def _judge(self, topics: Floats, fit: Floats, unknown: Floats, words: Floats) -> list[tuple[str, Any]]:
        """Each alarm's sentence, and the topic that it is about."""
        alarms: list[tuple[str, int | None]] = []
        change = self._unknown.add(np.array([unknown.sum() / max(words.sum(), 1)]))
        if change and change[2] > change[1]:
            alarms.append((f"Unknown words rose from {change[1]:.1%} to {change[2]:.1%} of all words.", None))
        scored = topics >= 0
        topics, fit = topics[scored], fit[scored]
        if len(topics) < _P.least_scored:
            return alarms
        self._spread = self._spread or float(fit.std())
        change = self._fit.add(np.array([fit.sum() / len(fit) / self._spread])) if self._spread else None
        if change and change[2] < change[1]:
            alarms.append(("The topics fit new posts worse than before.", None))
        if change := self._shares.add(np.bincount(topics.astype(np.int64)) / len(topics)):
            topic, before, since = change
            alarms.append((f"Topic {topic} went from {before:.1%} to {since:.1%} of posts.", topic))
        return alarms

    def save(self) -> Part:
        signals = {"shares": self._shares, "fit": self._fit, "unknown": self._unknown}
        arrays = {name: signal.history for name, signal in signals.items()}
        return Part(arrays | {"waiting": self._waiting.copy()}, {"spread": self._spread})

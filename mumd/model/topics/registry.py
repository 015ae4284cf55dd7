"""Every topic that there has been, and the events of their lives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from mumd.arrays import Floats, Ints
from mumd.model.topics.components import Components
from mumd.model.views import Event, Topic, survivor_of

_RECENT_HALF_LIFE = 10_000  # posts


class Registry:
    def __init__(self, entries: Sequence[Topic], posts: int = 0) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self._events: list[Event] = []
        self._recent = np.zeros(max(self.entries, default=-1) + 1)  # by topic id: its posts, decayed
        self._recent[list(self.entries)] = [e.recent / 100 * min(posts, _RECENT_HALF_LIFE) for e in entries]

    def enter(self, parent: int | None, now: float | None) -> int:
        topic = max(self.entries, default=-1) + 1
        self._amend(topic, parent=parent, born=now)
        return topic

    def record_birth(self, parent: int | None, now: float | None) -> int:
        topic = self.enter(parent, now)
        self.record("birth", "was born" if parent is None else f"was born of topic {parent}", now, topic)
        return topic

    def record_merge(self, topic: int, survivor: int, now: float | None) -> None:
        self._amend(topic, state="merged", merged_into=survivor, recent=0.0)
        self.record("merge", f"merged into topic {survivor}", now, topic)

    def record_dormancy(self, topic: int, why: str, now: float | None) -> None:
        self._amend(topic, state="dormant", recent=0.0)
        self.record("dormancy", f"{why}, and is dormant", now, topic)

    def record_waking(self, topic: int, now: float | None) -> None:
        self._amend(topic, state="active")
        self.record("waking", "is active again", now, topic)

    def record(self, kind: str, what: str, now: float | None, topic: int | None = None) -> None:
        self._events.append(Event(kind, what, topic=topic, time=now))

    @property
    def has_events(self) -> bool:
        return bool(self._events)

    def take_events(self) -> list[Event]:
        """A sentence is finished only now, when a newborn topic has its label."""
        events, self._events = self._events, []
        return [
            event
            if event.topic is None
            else replace(
                event, detail=f"Topic {event.topic} ({self.entries[event.topic].label}) {event.detail}."
            )
            for event in events
        ]

    def seed(self, topic: int, words: list[str]) -> None:
        self._amend(topic, seeds=words)

    def is_seeded(self, topic: int) -> bool:
        return bool(self.entries[topic].seeds)

    def count(self, credited: Ints, times: Floats) -> None:
        """Notes the topics of a batch (posts × few). A topic is born with the earliest post that it has."""
        earliest = np.fmin.reduce(times, initial=np.inf)
        if late := [e for e in self.entries.values() if e.state == "active" and earliest < _born(e)]:
            firsts = np.full(max(self.entries) + 2, np.inf)
            np.fmin.at(firsts, credited.ravel(), np.repeat(times, credited.shape[1]))
            for entry in late:
                if firsts[entry.id] < _born(entry):
                    self._amend(entry.id, born=float(firsts[entry.id]))
        topics = credited[:, 0]
        counts = np.bincount(topics + 1, minlength=len(self._recent) + 1)[1:].astype(np.float64)
        counts[: len(self._recent)] += self._recent * 0.5 ** (len(topics) / _RECENT_HALF_LIFE)
        self._recent = counts

    def listing(self) -> list[Topic]:
        active = [e.id for e in self.entries.values() if e.state == "active" and e.id < len(self._recent)]
        percentages = 100 * self._recent[active] / max(self._recent[active].sum(), 1e-9)
        for topic, percentage in zip(active, percentages.tolist(), strict=True):
            self._amend(topic, recent=percentage)
        return list(self.entries.values())

    def update(self, entries: list[Topic]) -> None:
        self.entries |= {entry.id: entry for entry in entries}

    def reconcile(self, components: Components) -> Components:
        """Fits components that may be older than the register. Merges stand; what it lacks goes dormant."""
        merged = [entry.id for entry in self.entries.values() if entry.state == "merged"]
        components = self._handed_over(components, merged)
        active = set(components.ids.tolist())
        for topic in {*self.entries, *active, *components.dormant_ids.tolist()} - {*merged}:
            if topic in active:
                self._amend(topic, state="active")
            else:
                self._amend(topic, state="dormant", recent=0.0)
        return components

    def _handed_over(self, components: Components, merged: list[int]) -> Components:
        """A merged topic's place goes to its survivor, unless that has one of its own."""
        for topic in set(merged) & set(components.ids.tolist()):
            survivor, row = survivor_of(topic, self.entries), components.row_of(topic)
            if survivor not in components.ids:
                mixture = components.mixture
                components = components.with_topic(
                    survivor, mixture.means[row], components.anchors[row], mixture.counts[row]
                )
        return components.without(merged)

    def _amend(self, topic: int, **changes: Any) -> None:
        self.entries[topic] = replace(
            self.entries.get(topic) or Topic(topic, f"topic {topic}", []), **changes
        )


def _born(entry: Topic) -> float:
    return np.inf if entry.born is None else entry.born

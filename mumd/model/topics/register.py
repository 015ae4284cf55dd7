"""Every topic that there has been, and the events of their lives."""

from typing import Any

from msgspec.structs import replace

from mumd.model.views import Event, Topic


class Register:
    def __init__(self, entries: list[Topic]) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.events: list[Event] = []

    def enter(self, now: float | None, parent: int | None = None) -> int:
        topic = max(self.entries, default=-1) + 1
        self.entries[topic] = Topic(topic, f"topic {topic}", [], parent=parent, born=now)
        return topic

    def amend(self, topic: int, **changes: Any) -> None:
        self.entries[topic] = replace(
            self.entries.get(topic) or Topic(topic, f"topic {topic}", []), **changes
        )

    def announce(self, kind: str, topic: int, what: str, now: float | None) -> None:
        detail = f"Topic {topic} ({self.entries[topic].label}) {what}."
        self.events.append(Event(kind, detail, topic=topic, time=now))

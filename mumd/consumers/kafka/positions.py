"""How a position in a partition is stored, and whether Kafka still holds what follows it."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from kafka import TopicPartition

from mumd.records import OffsetUpdate

KEY_PREFIX = "kafka:"
DEPLOYMENT_KEY = "kafka-deployment"  # a random name, shared by the workers that share this state


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"


def _key(partition: TopicPartition) -> str:
    return KEY_PREFIX + name_of(partition)


class Position(NamedTuple):
    """The next offset to read. The id tells a topic from a later one of the same name."""

    topic_id: str
    offset: int

    @classmethod
    def parse(cls, text: str) -> Self:
        topic_id, _, offset = text.rpartition("@")
        return cls(topic_id, int(offset))

    def __str__(self) -> str:
        return f"{self.topic_id}@{self.offset}"


class OffsetGap(NamedTuple):
    cause: str
    resume_at: int
    lost: int = 0  # offsets passed over, where that can be known

    @property
    def notices(self) -> Counter[str]:
        return +Counter(kafka_gap=1, kafka_offsets_lost=self.lost)


def find_gap(stored: Position, topic_id: str, first: int, end: int) -> OffsetGap | None:
    """Compare a stored position with the topic that has its name now, and the offsets that it holds."""
    if stored.topic_id and topic_id and stored.topic_id != topic_id:
        return OffsetGap("the topic was deleted and created again, or this is another cluster", first)
    if stored.offset < first:
        cause = f"offsets {stored.offset:,} to {first - 1:,} were deleted before they were read"
        return OffsetGap(cause, first, first - stored.offset)
    if stored.offset > end:
        return OffsetGap(f"its log was cut back to offset {end:,} after {stored.offset:,} had been read", end)
    return None


class Cursors:
    """How far each assigned partition has been read, and how far Redis has followed."""

    def __init__(self) -> None:
        self.read: dict[TopicPartition, Position] = {}  # used only by the reading thread
        self._stored: dict[str, str] = {}
        self._changed = threading.Condition()

    def reset(self, partitions: Iterable[TopicPartition], stored: Mapping[str, str]) -> None:
        with self._changed:
            self._stored = dict(stored)
        self.read = {part: Position.parse(text) for part in partitions if (text := stored.get(_key(part)))}

    def advance(self, partition: TopicPartition, position: Position) -> OffsetUpdate:
        before, self.read[partition] = self.read.get(partition), position
        return OffsetUpdate(_key(partition), str(before) if before else None, str(position))

    def settle(self, offsets: Iterable[OffsetUpdate]) -> None:
        with self._changed:
            self._stored.update((update.key, update.after) for update in offsets)
            self._changed.notify_all()

    def wait_until_settled(self, seconds: float) -> bool:
        read = {_key(partition): str(position) for partition, position in self.read.items()}
        with self._changed:
            return self._changed.wait_for(lambda: read.items() <= self._stored.items(), seconds)

    def stored_offsets(self) -> dict[TopicPartition, int]:
        with self._changed:
            texts = {partition: self._stored.get(_key(partition)) for partition in self.read}
        return {partition: Position.parse(text).offset for partition, text in texts.items() if text}

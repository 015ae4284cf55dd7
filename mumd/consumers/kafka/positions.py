"""How a position in a partition is stored, and how far Redis has followed the reading."""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from mumd.records import OffsetUpdate

KEY_PREFIX = "kafka:"
DEPLOYMENT_KEY = "kafka-deployment"  # a random name, shared by the workers that share this state


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"


def key_of(partition: TopicPartition) -> str:
    return KEY_PREFIX + name_of(partition)


class LastRecord(NamedTuple):
    """Tells a message from another that took its offset after a truncation."""

    offset: int
    leader_epoch: int
    timestamp: int

    @classmethod
    def of(cls, record: ConsumerRecord) -> Self:
        return cls(record.offset, record.leader_epoch, record.timestamp)


class Position(NamedTuple):
    """Stored as TOPIC_ID[/LAST_OFFSET/EPOCH/TIMESTAMP]@OFFSET."""

    topic_id: str  # tells a topic from a later one of the same name
    offset: int  # the next to read
    last: LastRecord | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        head, _, offset = text.rpartition("@")
        topic_id, *last = head.split("/")
        return cls(topic_id, int(offset), LastRecord(*map(int, last)) if last else None)

    def __str__(self) -> str:
        return "/".join(map(str, (self.topic_id, *(self.last or ())))) + f"@{self.offset}"


class Cursors:
    """How far each assigned partition has been read, and how far Redis has followed."""

    def __init__(self) -> None:
        self.read: dict[TopicPartition, Position] = {}  # used only by the reading thread
        self._sent: dict[str, str] = {}
        self._stored: dict[str, str] = {}
        self._changed = threading.Condition()

    def reset(self, partitions: Iterable[TopicPartition], stored: Mapping[str, str]) -> None:
        with self._changed:
            self._stored, self._sent = dict(stored), {}
        self.read = {part: Position.parse(text) for part in partitions if (text := stored.get(key_of(part)))}

    def advance(self, partition: TopicPartition, position: Position) -> OffsetUpdate:
        before, self.read[partition] = self.read.get(partition), position
        update = OffsetUpdate(key_of(partition), str(before) if before else None, str(position))
        with self._changed:
            self._sent[update.key] = update.after
        return update

    def settle(self, offsets: Iterable[OffsetUpdate]) -> None:
        with self._changed:
            self._stored.update((update.key, update.after) for update in offsets)
            self._changed.notify_all()

    def settled(self, seconds: float = 0) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._sent.items() <= self._stored.items(), seconds)

    def stored_offsets(self) -> dict[TopicPartition, int]:
        with self._changed:
            texts = {partition: self._stored.get(key_of(partition)) for partition in self.read}
        return {partition: Position.parse(text).offset for partition, text in texts.items() if text}

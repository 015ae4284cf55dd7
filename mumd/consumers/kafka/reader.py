"""Reads one assignment of partitions, from the positions at which the member has resumed them."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from itertools import chain

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.kafka.decoding import Fetched, MessageDecoder
from mumd.consumers.kafka.member import METADATA_MS, Member
from mumd.consumers.kafka.positions import Cursors, LastRecord, Position
from mumd.consumers.kafka.unreadable import UnreadableGuard
from mumd.records import Batch, OffsetUpdate

MIRROR_SECONDS = 1.0  # lag monitors poll far less often
BUSY_METADATA_MS = 100  # a fetch names its topic, and only the topic's id shows that it is still the same one
# A worker that has caught up fetches again when its last batch is committed, so that no post queues behind
# another batch. It waits at least this long, so that commits are not tiny, and at most that long.
LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 0.025, 0.2


class PartitionReader:
    def __init__(
        self, member: Member, cursors: Cursors, decoder: MessageDecoder, guards: Mapping[str, UnreadableGuard]
    ) -> None:
        self._member, self._cursors, self._decoder, self._guards = member, cursors, decoder, guards
        self._read = cursors.read
        # These resume with the last record that was read, which shows whether the log is still the same.
        self._unverified = {partition for partition, position in self._read.items() if position.last}
        self._pending: defaultdict[str, dict[TopicPartition, list[ConsumerRecord]]] = defaultdict(dict)
        self._mirrored_at = 0.0

    def read(self, size: BatchSize) -> Generator[Batch, None, set[TopicPartition]]:
        """Read until the positions need another look, and return the partitions that may be truncated."""
        member = self._member
        try:
            while True:
                polled_at, fetched = time.monotonic(), member.poll(size.posts)
                member.describe_topics(BUSY_METADATA_MS if fetched else METADATA_MS)
                if member.interrupted or self._has_new_topic_id():
                    return set()
                if changed := {part for part, records in fetched.items() if not self._take(part, records)}:
                    return changed
                # Each batch is yielded as soon as it has advanced the cursors, whatever fails after it.
                for batch in chain(self._batches(), self._tend(), [] if fetched else [Batch()]):
                    size.follow(batch)
                    batch.lag = self._lag()
                    yield batch
                if fetched and not self._lag():
                    self._cursors.settled(MOST_PAUSE_SECONDS)
                    time.sleep(max(0, polled_at + LEAST_PAUSE_SECONDS - time.monotonic()))
        except OffsetOutOfRangeError:
            return set()
        except LogTruncationError as error:
            return set(error.divergent_offsets)

    def _has_new_topic_id(self) -> bool:
        return any(self._member.topic_ids[part.topic] != at.topic_id for part, at in self._read.items())

    def _take(self, partition: TopicPartition, records: list[ConsumerRecord]) -> bool:
        """False if the log now has other records before the position."""
        position = self._read[partition]
        if partition in self._unverified and LastRecord.of(records.pop(0)) != position.last:
            return False
        self._unverified.discard(partition)
        if records:
            self._pending[partition.topic].setdefault(partition, []).extend(records)
        return not records or records[0].offset >= position.offset

    def _batches(self) -> Iterator[Batch]:
        """One for each topic, so that a topic that cannot be read is held back alone."""
        for topic, fetched in list(self._pending.items()):
            batch, guard = self._decoder.decode(fetched), self._guards.get(topic)
            if not guard or guard.lets_pass(sum(map(len, fetched.values())), batch.rejects):
                self._decoder.copy_dead_letters(fetched, batch.rejects)
                batch.offsets = self._advance_past(self._pending.pop(topic))
                yield batch

    def _advance_past(self, fetched: Fetched) -> list[OffsetUpdate]:
        lasts = {partition: LastRecord.of(records[-1]) for partition, records in fetched.items()}
        return [
            self._cursors.advance(partition, Position(self._read[partition].topic_id, last.offset + 1, last))
            for partition, last in lasts.items()
        ]

    def _tend(self) -> Iterator[Batch]:
        """Mirror the offsets, and step past the transaction markers that the consumer passed in silence."""
        if time.monotonic() - self._mirrored_at < MIRROR_SECONDS:
            return
        self._mirrored_at, consumer = time.monotonic(), self._member.consumer
        self._member.mirror(self._cursors.stored_offsets())
        reached = {
            partition: consumer.position(partition, 0) or 0
            for partition, at in self._read.items()
            if partition not in self._unverified and partition.topic not in self._pending
            if (consumer.highwater(partition) or 0) > at.offset
        }
        yield Batch(
            offsets=[
                self._cursors.advance(partition, self._read[partition]._replace(offset=offset))
                for partition, offset in reached.items()
                if offset > self._read[partition].offset
            ]
        )

    def _lag(self) -> int:
        highwater = self._member.consumer.highwater
        return sum(max(0, (highwater(partition) or 0) - at.offset) for partition, at in self._read.items())

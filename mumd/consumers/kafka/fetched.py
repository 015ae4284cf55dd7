"""Reads the messages out of Kafka's record batches.

kafka-python builds two objects a record and decodes every field, which costs more than all that
mumd then does with the post. This takes the offset and the value, and steps over the rest. The
layout is at https://kafka.apache.org/documentation/#recordbatch.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError


class Tombstone(NamedTuple):
    """A message with a null value."""

    offset: int
    key: bytes


@dataclass
class FetchedRecords:
    """A partition's messages up to `end`. Transactions and compaction leave holes in the offsets."""

    partition: TopicPartition
    end: int
    offsets: list[int] = field(default_factory=list)
    values: list[bytes] = field(default_factory=list)
    tombstones: list[Tombstone] = field(default_factory=list)

    def take_before(self, offset: int) -> "FetchedRecords":
        """Remove and return the part that lies before an offset."""
        values, tombstones = bisect_left(self.offsets, offset), bisect_left(self.tombstones, (offset,))
        head = FetchedRecords(
            self.partition, offset, self.offsets[:values], self.values[:values], self.tombstones[:tombstones]
        )
        del self.offsets[:values], self.values[:values], self.tombstones[:tombstones]
        return head

    def add(self, records: bytes, count: int, base_offset: int) -> None:
        """Lengths and offsets are zigzag varints: n is stored as 2n, and the null length as 1."""
        offsets, values, following = self.offsets, self.values, 0
        for _ in range(count):
            size, at = _varint(records, following)
            following = at + (size >> 1)
            at += 1  # the attributes
            while records[at] > 127:  # the timestamp
                at += 1
            delta, at = _varint(records, at + 1)
            size, key_at = _varint(records, at)
            key_end = key_at + (size >> 1)
            size, at = _varint(records, key_end)
            if size == 1:
                self.tombstones.append(Tombstone(base_offset + (delta >> 1), records[key_at:key_end]))
            else:
                offsets.append(base_offset + (delta >> 1))
                values.append(records[at : at + (size >> 1)])


def take(queue: deque[FetchedRecords], room: int) -> list[FetchedRecords]:
    """Remove and return fetched records from the front, with at most `room` values among them."""
    taken = []
    while queue and room:
        first = queue[0]
        taken.append(first.take_before(first.offsets[room]) if len(first.values) > room else queue.popleft())
        room -= len(taken[-1].values)
    return taken


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    low = data[at]
    if low < 128:
        return low, at + 1
    high = data[at + 1]
    if high < 128:
        return low - 128 + (high << 7), at + 2
    high, end = _varint(data, at + 1)
    return low - 128 + (high << 7), end


class RecordParser(Fetcher.PartitionRecords):  # type: ignore[misc]
    """Makes kafka-python's fetcher hand over one FetchedRecords for each partition of a response."""

    def _maybe_skip_record(self, record: FetchedRecords) -> bool:
        return False

    def _unpack_records(
        self, partition: TopicPartition, batches: Any, *_: object
    ) -> Iterator[FetchedRecords]:
        fetched = FetchedRecords(partition, self.fetch_offset)
        for batch in batches:
            if batch.magic < 2 or not batch.validate_crc():
                raise CorruptRecordError(
                    f"{partition.topic}-{partition.partition} is damaged, or in the format from before "
                    f"Kafka 0.11, at offset {fetched.end}"
                )
            if self._holds_committed_messages(batch):
                batch._maybe_uncompress()
                fetched.add(bytes(batch._buffer)[batch._pos :], batch.records_count, batch.base_offset)
            fetched.end, self.leader_epoch = max(fetched.end, batch.next_offset), batch.leader_epoch
        fetched.take_before(self.fetch_offset)  # the broker sends whole batches
        self.next_fetch_offset = fetched.end
        if fetched.end > self.fetch_offset:
            yield fetched
        self.drain()

    def _holds_committed_messages(self, batch: Any) -> bool:
        if not batch.is_transactional:
            return not batch.is_control_batch
        self._consume_aborted_transactions_up_to(batch.last_offset)
        # Compaction can leave a control batch without its marker.
        if batch.records_count and self._contains_abort_marker(batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return not batch.is_control_batch and not self._is_batch_aborted(batch)

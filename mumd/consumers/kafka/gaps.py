"""What Kafka lost behind or ahead of a stored position, and where to read on."""

import time
from bisect import bisect_left
from collections import Counter
from contextlib import closing
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError

from mumd.consumers.kafka.connection import ANSWER_MS, open_consumer
from mumd.consumers.kafka.positions import LastRecord, Position


class OffsetGap(NamedTuple):
    cause: str
    resume_at: Position
    lost: int = 0  # offsets passed over, where that can be known

    @property
    def notices(self) -> Counter[str]:
        return +Counter(kafka_gap=1, kafka_offsets_lost=self.lost)


def find_gap(stored: Position, oldest: Position) -> OffsetGap | None:
    """Compare a stored position with the start of the topic that has its name now."""
    if stored.topic_id and oldest.topic_id and stored.topic_id != oldest.topic_id:
        return OffsetGap("the topic was deleted and created again, or this is another cluster", oldest)
    if stored.offset < oldest.offset:
        cause = f"offsets {stored.offset:,} to {oldest.offset - 1:,} were deleted before they were read"
        return OffsetGap(cause, oldest, oldest.offset - stored.offset)
    return None


def find_truncation(
    options: dict[str, Any], partition: TopicPartition, stored: Position, first: int, end: int
) -> OffsetGap | None:
    """For a log that is shorter than the position, or no longer has the last record that was read."""
    offset = min(end, stored.offset)
    if stored.last:
        with closing(open_consumer(options, fetch_max_wait_ms=10, max_partition_fetch_bytes=1)) as consumer:
            consumer.assign([partition])
            offset = min(offset, _first_newer(consumer, partition, stored.last, range(first, end)))
    if offset == stored.offset:
        return None  # compaction removed the record
    cause = f"its log was cut back to offset {offset:,} after {stored.offset:,} had been read"
    return OffsetGap(cause, Position(stored.topic_id, offset))


def _first_newer(consumer: KafkaConsumer, partition: TopicPartition, last: LastRecord, log: range) -> int:
    """Bisect for the first record that was written after `last`: by a later leader, or at a later time."""

    def record_from(offset: int) -> LastRecord | None:
        consumer.seek(partition, offset)
        deadline = time.monotonic() + ANSWER_MS / 1000
        while consumer.position(partition) < log.stop:
            if records := consumer.poll(50, max_records=1):
                return LastRecord.of(records[partition][0])
            if time.monotonic() > deadline:
                raise KafkaTimeoutError(f"No answer from {partition.topic} at offset {offset}")
        return None

    def is_newer(record: LastRecord | None) -> bool:
        return not record or record.leader_epoch > last.leader_epoch or record.timestamp > last.timestamp

    in_place = record_from(max(last.offset, log.start))
    if in_place and in_place.offset == last.offset and in_place != last and not is_newer(in_place):
        return log.start  # another history, with nothing to show where it begins
    earlier = range(log.start, min(last.offset + 1, log.stop))
    newer = record_from(log.start + bisect_left(earlier, True, key=lambda at: is_newer(record_from(at))))
    return newer.offset if newer else log.stop

from collections import deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from mumd.consumers.kafka.fetched import RecordParser, take

# Sizes on both sides of where a varint grows.
BYTES = st.none() | st.binary(max_size=5) | st.sampled_from([63, 64, 8191, 8192]).map(lambda n: b"\xff" * n)
STEPS = st.sampled_from([1, 2, 70, 10_000])
RECORDS = st.lists(
    st.tuples(STEPS, st.integers(0, 2**45), BYTES, BYTES, st.booleans()), min_size=1, max_size=9
)


def record_batch(records):
    """The batch as kafka-python writes it, and each record's (offset, key, value)."""
    builder, offset, written = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30), -1, []
    for step, timestamp, key, value, has_header in records:
        offset += step
        builder.append(offset, timestamp, key, value, [("name", b"value")] * has_header)
        written.append((offset, key, value))
    return builder.build(), written


def read(data, start):
    return RecordParser(start, TopicPartition("posts", 0), MemoryRecords(bytes(data))).take(2)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(RECORDS, st.integers(0, 3), st.integers(1, 4))
def test_records_come_back_as_written_however_they_are_cut_up(records, start, room):
    data, written = record_batch(records)
    wanted = [record for record in written if record[0] >= start]
    fetched, values, tombstones, end = deque(read(data, start)), [], [], start
    while fetched:
        (taken,) = take(fetched, room)
        assert len(taken.values) <= room
        assert all(end <= at < taken.end for at in taken.offsets + [at for at, _ in taken.tombstones])
        values += zip(taken.offsets, taken.values, strict=True)
        tombstones += taken.tombstones
        end = taken.end
    assert values == [(offset, value) for offset, _, value in wanted if value is not None]
    assert tombstones == [(offset, key or b"") for offset, key, value in wanted if value is None]


def test_a_damaged_batch_is_not_read():
    data, _ = record_batch([(1, 0, None, b"some text", False)])
    data[-3] ^= 1
    with pytest.raises(CorruptRecordError, match="posts-0 is damaged"):
        read(data, 0)

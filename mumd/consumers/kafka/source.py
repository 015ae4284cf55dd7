"""Kafka topics as a source. The group shares the partitions out; Redis says where each one stands."""

import secrets
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence, Set
from datetime import datetime
from functools import partial

import structlog
from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.kafka.connection import ANSWER_MS, explained
from mumd.consumers.kafka.decoding import Fetched, MessageDecoder
from mumd.consumers.kafka.gaps import OffsetGap, find_gap, find_truncation
from mumd.consumers.kafka.member import METADATA_MS, WAIT_MS, Member
from mumd.consumers.kafka.positions import (
    DEPLOYMENT_KEY,
    KEY_PREFIX,
    Cursors,
    LastRecord,
    Position,
    key_of,
    name_of,
)
from mumd.consumers.kafka.unreadable import UnreadableGuard
from mumd.consumers.source import Positions
from mumd.errors import MumdError
from mumd.records import Batch, OffsetUpdate
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings

log = structlog.get_logger()

MIRROR_SECONDS = 1.0  # lag monitors poll far less often
GATHER_SECONDS = 0.02  # between the fetches of a worker that has caught up, so that commits are not tiny
BUSY_METADATA_MS = 100  # a fetch names its topic, and only the topic's id shows that it is still the same one


class KafkaSource:
    live = True

    def __init__(self, settings: KafkaSettings, inputs: InputSettings, batch_size: int, namespace: str):
        settings.require_topic()
        self._settings, self._size = settings, BatchSize(batch_size)
        self._group = settings.kafka_group or namespace
        self._decoder = MessageDecoder(settings, inputs)
        self._member: Member | None = None
        self._cursors = Cursors()
        self._mirrored_at = 0.0
        # Where each partition began when the worker started: --accept-gap covers only what was lost by then.
        self._accepted: dict[TopicPartition, Position] | None = None if settings.accept_gap else {}

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        self._cursors.reset((), {})
        yield from _propose({DEPLOYMENT_KEY: secrets.token_hex(8)}, DEPLOYMENT_KEY, positions)
        deployment = positions(DEPLOYMENT_KEY).get(DEPLOYMENT_KEY, "")
        if self._member and self._member.deployment != deployment:
            self._leave()
        with explained(self._settings):
            try:
                self._member = self._member or Member(
                    self._settings, self._group, deployment, self._cursors.settled
                )
                yield from self._follow(self._member, positions)
            except KafkaError:
                self._leave()  # a new member looks the brokers up afresh
                raise

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        self._cursors.settle(offsets)

    def close(self) -> None:
        self._leave()
        self._decoder.close()

    def _follow(self, member: Member, positions: Positions) -> Iterator[Batch]:
        """One round for each assignment of partitions."""
        if self._accepted is None:
            self._accepted = _oldest(member, member.partitions)
        yield from self._start_new_topics(member, positions)
        doubted: Set[TopicPartition] = set()
        while True:
            while member.rebalancing:
                member.describe_topics(METADATA_MS)
                member.poll(1)
                yield Batch()
            member.describe_topics()
            yield self._resume(member, positions(KEY_PREFIX), doubted)
            doubted = yield from self._read(member, positions)
            while not self._cursors.settled(WAIT_MS / 1000):
                yield Batch()

    def _start_new_topics(self, member: Member, positions: Positions) -> Iterator[Batch]:
        """--start-at is settled once for a whole topic, so a partition that is added later misses nothing."""
        start = self._settings.start_at
        for topic in self._settings.topic if start not in (None, "oldest") else ():
            if positions(prefix := f"{KEY_PREFIX}{topic}:"):
                log.info("--start-at does not apply, as the state has read this topic before", topic=topic)
                continue
            partitions = [partition for partition in member.partitions if partition.topic == topic]
            offsets = member.consumer.end_offsets(partitions, ANSWER_MS)
            if isinstance(start, datetime):
                times = dict.fromkeys(partitions, max(start.timestamp(), 0) * 1000)
                found = member.consumer.offsets_for_times(times, ANSWER_MS)
                offsets |= {partition: at.offset for partition, at in found.items() if at}
                oldest = _oldest(member, partitions)
                if any(0 < oldest[partition].offset == offsets[partition] for partition in partitions):
                    log.warning("Kafka may no longer hold all the messages since --start-at", topic=topic)
            starts = {
                key_of(part): str(Position(member.topic_ids[topic], at)) for part, at in offsets.items()
            }
            yield from _propose(starts, prefix, positions)

    def _resume(self, member: Member, stored: Mapping[str, str], doubted: Set[TopicPartition]) -> Batch:
        """Seek to the stored positions. The batch claims new partitions and records gaps."""
        partitions = sorted(member.consumer.assignment())
        oldest, ends = _oldest(member, partitions), member.consumer.end_offsets(partitions, ANSWER_MS)
        self._cursors.reset(partitions, stored)
        batch, updates, seeks = Batch(), [], {}
        for partition in partitions:
            start, first, end = oldest[partition], oldest[partition].offset, ends[partition]
            if position := self._cursors.read.get(partition):
                if gap := find_gap(position, start):
                    self._accept(partition, position, gap)
                elif end < position.offset or partition in doubted:
                    gap = find_truncation(member.options, partition, position, first, end)
                elif position.last and position.last.offset >= first:
                    start = start._replace(last=position.last)
                if gap:
                    log.warning("gap accepted", partition=name_of(partition), cause=gap.cause)
                    batch.notices += gap.notices
                start = gap.resume_at if gap else start._replace(offset=position.offset)
            if start != position:
                updates.append(self._cursors.advance(partition, start))
            seeks[partition] = start.last.offset if start.last else start.offset
        member.resume(seeks)
        log.info("reading partitions", partitions=[name_of(partition) for partition in partitions])
        batch.offsets = updates
        return batch

    def _accept(self, partition: TopicPartition, position: Position, gap: OffsetGap) -> None:
        then = (self._accepted or {}).get(partition)
        if not (then and then.topic_id == gap.resume_at.topic_id and find_gap(position, then)):
            raise MumdError(
                f"Cannot read on in Kafka partition {name_of(partition)}: {gap.cause}. "
                "Start once with --accept-gap to record the loss and go on."
            )

    def _read(self, member: Member, positions: Positions) -> Generator[Batch, None, Set[TopicPartition]]:
        """Read until the positions need another look, and return the partitions that may be truncated."""
        read = self._cursors.read
        unverified = {partition for partition, at in read.items() if at.last}
        guards = {topic: UnreadableGuard(partial(_was_read, topic, positions)) for topic in member.topic_ids}
        pending: defaultdict[str, dict[TopicPartition, list[ConsumerRecord]]] = defaultdict(dict)
        while True:
            polled_at, batches = time.monotonic(), []
            try:
                fetched = member.poll(self._size.posts)
                member.describe_topics(BUSY_METADATA_MS if fetched else METADATA_MS)
                if member.interrupted or any(
                    member.topic_ids[p.topic] != at.topic_id for p, at in read.items()
                ):
                    return set()
                for partition, records in fetched.items():
                    if partition in unverified and not _drop_last_read(records, read[partition]):
                        return {partition}
                    unverified.discard(partition)
                    if records:
                        pending[partition.topic].setdefault(partition, []).extend(records)
                for topic in list(pending):
                    if batch := self._batch(pending[topic], guards[topic]):
                        del pending[topic]
                        batches.append(batch)
                        batch.lag = _lag(member, read)
                        yield batch
                if time.monotonic() - self._mirrored_at > MIRROR_SECONDS:
                    self._mirrored_at = time.monotonic()
                    member.mirror(self._cursors.stored_offsets())
                    idle = [part for part in read if part not in unverified and part.topic not in pending]
                    yield Batch(offsets=self._pass_markers(member, idle), lag=_lag(member, read))
                elif not batches:
                    yield Batch(lag=_lag(member, read))
            except OffsetOutOfRangeError:
                return set()
            except LogTruncationError as error:
                return set(error.divergent_offsets)
            if not _lag(member, read):
                time.sleep(max(0, polled_at + GATHER_SECONDS - time.monotonic()))

    def _batch(self, fetched: Fetched, guard: UnreadableGuard) -> Batch | None:
        batch, read = self._decoder.decode(fetched), self._cursors.read
        messages = sum(map(len, fetched.values()))
        if not (self._settings.skip_unreadable or guard.lets_pass(messages, batch.rejects)):
            return None
        self._decoder.copy_dead_letters(fetched, batch.rejects)
        lasts = {partition: LastRecord.of(records[-1]) for partition, records in fetched.items()}
        batch.offsets = [
            self._cursors.advance(partition, Position(read[partition].topic_id, last.offset + 1, last))
            for partition, last in lasts.items()
        ]
        self._size.follow(batch)
        return batch

    def _pass_markers(self, member: Member, partitions: Sequence[TopicPartition]) -> list[OffsetUpdate]:
        """The consumer passes transaction markers and aborted messages without returning anything."""
        read = self._cursors.read
        behind = [part for part in partitions if (member.consumer.highwater(part) or 0) > read[part].offset]
        reached = {partition: member.consumer.position(partition, 0) or 0 for partition in behind}
        return [
            self._cursors.advance(partition, read[partition]._replace(offset=offset))
            for partition, offset in reached.items()
            if offset > read[partition].offset
        ]

    def _leave(self) -> None:
        member, self._member = self._member, None
        if member:
            member.leave(self._cursors.stored_offsets())


def _propose(values: Mapping[str, str], prefix: str, positions: Positions) -> Iterator[Batch]:
    """Unless some position has the prefix, commit these, and wait to see them or another worker's."""
    updates = [OffsetUpdate(key, None, value) for key, value in values.items()]
    while not positions(prefix):
        yield Batch(offsets=updates)
        updates = []
        time.sleep(0.05)


def _oldest(member: Member, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, Position]:
    firsts = member.consumer.beginning_offsets(partitions, ANSWER_MS)
    return {partition: Position(member.topic_ids[partition.topic], at) for partition, at in firsts.items()}


def _drop_last_read(records: list[ConsumerRecord], position: Position) -> bool:
    """Reading resumes with the last record read. False if the log now has another in its place."""
    same = LastRecord.of(records.pop(0)) == position.last
    return same and not (records and records[0].offset < position.offset)


def _was_read(topic: str, positions: Positions) -> bool:
    return any(Position.parse(text).last for text in positions(f"{KEY_PREFIX}{topic}:").values())


def _lag(member: Member, read: Mapping[TopicPartition, Position]) -> int:
    return sum(max(0, (member.consumer.highwater(part) or 0) - at.offset) for part, at in read.items())

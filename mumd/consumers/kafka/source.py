"""Kafka topics as a source. The group shares the partitions out; Redis says where each one stands."""

import secrets
import time
from collections.abc import Generator, Iterator, Mapping, Sequence, Set
from datetime import datetime
from functools import partial

import structlog
from kafka import TopicPartition
from kafka.errors import KafkaError

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.kafka.connection import ANSWER_MS, explained
from mumd.consumers.kafka.decoding import MessageDecoder
from mumd.consumers.kafka.gaps import OffsetGap, find_gap, find_truncation
from mumd.consumers.kafka.member import METADATA_MS, WAIT_MS, Member
from mumd.consumers.kafka.positions import (
    DEPLOYMENT_KEY,
    KEY_PREFIX,
    Cursors,
    Position,
    key_of,
    name_of,
)
from mumd.consumers.kafka.reader import PartitionReader
from mumd.consumers.kafka.unreadable import UnreadableGuard
from mumd.consumers.source import Positions
from mumd.errors import MumdError
from mumd.records import Batch, OffsetUpdate
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings

log = structlog.get_logger()


class KafkaSource:
    live = True

    def __init__(self, settings: KafkaSettings, inputs: InputSettings, batch_size: int, namespace: str):
        settings.require_topic()
        self._settings, self._size = settings, BatchSize(batch_size)
        self._group = settings.kafka_group or namespace
        self._decoder = MessageDecoder(settings, inputs)
        self._member: Member | None = None
        self._cursors = Cursors()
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
            guards = {
                topic: UnreadableGuard(partial(_was_read, topic, positions))
                for topic in self._settings.topic
                if not self._settings.skip_unreadable
            }
            reader = PartitionReader(member, self._cursors, self._decoder, guards)
            doubted = yield from reader.read(self._size)
            while not self._cursors.settled(WAIT_MS / 1000):
                yield Batch()

    def _start_new_topics(self, member: Member, positions: Positions) -> Iterator[Batch]:
        """--start-at is settled once for a whole topic, so a partition added later misses nothing."""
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


def _was_read(topic: str, positions: Positions) -> bool:
    return any(Position.parse(text).last for text in positions(f"{KEY_PREFIX}{topic}:").values())

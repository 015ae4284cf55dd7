"""Kafka topics as a source. The group shares the partitions out; Redis says where each one stands."""

import secrets
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence

import structlog
from kafka import TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.kafka.connection import ANSWER_MS, explained
from mumd.consumers.kafka.decoding import decode
from mumd.consumers.kafka.fetched import FetchedRecords, take
from mumd.consumers.kafka.member import WAIT_MS, Member
from mumd.consumers.kafka.positions import DEPLOYMENT_KEY, KEY_PREFIX, Cursors, Position, find_gap, name_of
from mumd.consumers.kafka.publisher import Publisher
from mumd.consumers.source import Batch, Positions
from mumd.errors import MumdError, Unavailable
from mumd.records import OffsetUpdate
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings

log = structlog.get_logger()

MIRROR_SECONDS = 1.0  # lag monitors poll far less often


class KafkaSource:
    live = True

    def __init__(self, settings: KafkaSettings, inputs: InputSettings, batch_size: int, namespace: str):
        settings.require_topic()
        self._settings, self._inputs, self._size = settings, inputs, BatchSize(batch_size)
        self._group = settings.kafka_group or namespace
        self._dead_letters = Publisher(settings, topic) if (topic := settings.dead_letter_topic) else None
        self._member: Member | None = None
        self._cursors = Cursors()
        self._mirrored_at = 0.0

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        deployment = yield from _name_deployment(positions)
        if self._member and self._member.deployment != deployment:
            self._leave()
        with explained(self._settings):
            try:
                self._member = self._member or Member(self._settings, self._group, deployment)
                yield from self._follow(self._member, positions)
            except KafkaError:
                self._leave()  # a new member looks the brokers up afresh
                raise

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        self._cursors.settle(offsets)

    def close(self) -> None:
        self._leave()
        if self._dead_letters:
            self._dead_letters.close()

    def _follow(self, member: Member, positions: Positions) -> Iterator[Batch]:
        """One round for each assignment of partitions."""
        cuts: dict[TopicPartition, int] = {}
        while True:
            self._find_topics(member)
            while member.must_join():
                yield from (Batch() for _ in member.join())
            yield self._resume(member, positions(KEY_PREFIX), cuts)
            cuts = yield from self._read(member)
            # Whoever reads these partitions next must find our last commits in Redis.
            while not self._cursors.wait_until_settled(WAIT_MS / 1000):
                yield Batch()
            member.mirror(self._cursors.stored_offsets())

    def _find_topics(self, member: Member) -> None:
        member.refresh()
        for topic in self._settings.topic:
            if member.topic_id(topic) is None:
                raise Unavailable(f"Kafka has no topic {topic}: create it, or mend --topic.")

    def _resume(self, member: Member, stored: Mapping[str, str], cuts: Mapping[TopicPartition, int]) -> Batch:
        """Seek to the stored positions. The batch claims new partitions and records accepted gaps."""
        partitions = sorted(member.assignment())
        firsts = member.beginning_offsets(partitions, ANSWER_MS)
        ends = member.end_offsets(partitions, ANSWER_MS) | dict(cuts)
        self._cursors.reset(partitions, stored)
        batch, offsets = Batch(), []
        for partition in partitions:
            start = Position(member.topic_id(partition.topic) or "", firsts[partition])
            if position := self._cursors.read.get(partition):
                gap = find_gap(position, start.topic_id, start.offset, ends[partition])
                start = start._replace(offset=gap.resume_at if gap else position.offset)
                if gap:
                    self._accept(partition, gap.cause)
                    batch.notices += gap.notices
            if start != position:
                offsets.append(self._cursors.advance(partition, start))
            member.seek(partition, start.offset)
        log.info("reading partitions", partitions=[name_of(partition) for partition in partitions])
        batch.offsets = offsets
        return batch

    def _accept(self, partition: TopicPartition, cause: str) -> None:
        if not self._settings.accept_gap:
            raise MumdError(
                f"Cannot read on in Kafka partition {name_of(partition)}: {cause}. "
                "Start once with --accept-gap to record the loss and go on."
            )
        log.warning("gap accepted", partition=name_of(partition), cause=cause)

    def _read(self, member: Member) -> Generator[Batch, None, dict[TopicPartition, int]]:
        """Read until the positions need another look, and return where any log was cut back to."""
        fetched: deque[FetchedRecords] = deque()
        while not member.must_join():
            try:
                fetched.extend(() if fetched else member.fetch())
            except OffsetOutOfRangeError:
                break
            except LogTruncationError as error:
                return {part: cut.offset for part, cut in error.divergent_offsets.items() if cut}
            if any(member.topic_id(part.topic) != at.topic_id for part, at in self._cursors.read.items()):
                break
            yield self._batch(member, take(fetched, self._size.posts))
            self._mirror_now_and_then(member)
        return {}

    def _batch(self, member: Member, fetched: Sequence[FetchedRecords]) -> Batch:
        batch, read = decode(fetched, self._inputs, self._dead_letters), self._cursors.read
        ends = {records.partition: records.end for records in fetched}
        batch.offsets = [self._cursors.advance(part, read[part]._replace(offset=ends[part])) for part in ends]
        batch.lag = sum(max(0, (member.highwater(part) or 0) - at.offset) for part, at in read.items())
        self._size.follow(batch)
        return batch

    def _mirror_now_and_then(self, member: Member) -> None:
        if time.monotonic() - self._mirrored_at > MIRROR_SECONDS:
            self._mirrored_at = time.monotonic()
            member.mirror(self._cursors.stored_offsets())

    def _leave(self) -> None:
        member, self._member = self._member, None
        if member:
            member.leave(self._cursors.stored_offsets())


def _name_deployment(positions: Positions) -> Generator[Batch, None, str]:
    """The first worker proposes a name, and waits to see it stored."""
    proposal = [OffsetUpdate(DEPLOYMENT_KEY, None, secrets.token_hex(8))]
    while not (name := positions(DEPLOYMENT_KEY).get(DEPLOYMENT_KEY)):
        yield Batch(offsets=proposal)
        proposal = []
        time.sleep(0.05)
    return name

"""A worker's membership of the consumer group, and its view of the topics."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

from kafka import ConsumerRebalanceListener, KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import ConsumerRecord
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.future import Future

from mumd.consumers.kafka.connection import ANSWER_MS, client_options, open_consumer
from mumd.errors import Unavailable
from mumd.settings.kafka import KafkaSettings

WAIT_MS = 400  # the longest that a poll blocks: the loop wants a sign of life twice a second
METADATA_MS = 3000  # how soon an idle worker notices a recreated topic, a new partition or a silent cluster
SILENCE_SECONDS = 8.0  # longer than one request to a dead broker takes to fail
LEAVE_MS = 1000  # leaving the group only saves the others the session timeout
STALLED_MS = 60_000  # a worker that reads no batch for this long gives its partitions up


class _CommitsPending(Exception):
    """Raised in the listener, it puts the rebalance off until the next poll, while heartbeats go on."""


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """Partitions arrive paused. `settled` says whether Redis has all that this worker has read."""

    def __init__(
        self, settings: KafkaSettings, group: str, deployment: str, settled: Callable[[], bool]
    ) -> None:
        self.deployment, self.options = deployment, client_options(settings)
        self.topic_ids: dict[str, str] = {}  # empty ones where the broker is too old to have ids
        self.partitions: list[TopicPartition] = []  # all that the topics have
        self.rebalancing = True
        self.interrupted = False  # by a rebalance, since `resume`
        self._topics, self._group, self._settled = settings.topic, group, settled
        self._described_at = time.monotonic()
        self._failing_since: float | None = None
        self._mirrored: dict[TopicPartition, int] = {}
        self._mirroring = Future()
        # Kafka admits to a group only those who name its assignor, which keeps other deployments out.
        assignor = RoundRobinPartitionAssignor()
        assignor.name = f"mumd-{deployment}"
        session_ms = int(settings.kafka_session_timeout * 1000)
        with ExitStack() as opened:
            self._admin = opened.enter_context(KafkaAdminClient(**self.options, request_timeout_ms=ANSWER_MS))
            self._describe()
            self.consumer = open_consumer(
                self.options,
                group_id=group,
                isolation_level="read_committed",
                partition_assignment_strategy=[assignor],
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=session_ms // 10,
                max_poll_interval_ms=STALLED_MS,
                metadata_max_age_ms=METADATA_MS,
                fetch_max_bytes=8 * 1024 * 1024,
            )
            opened.pop_all()
        self.consumer.subscribe(settings.topic, listener=self)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Whoever reads these partitions next must find our last commits in Redis."""
        self.rebalancing = self.interrupted = True
        if not self._settled():
            raise _CommitsPending

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        for partition in assigned:
            self.consumer.pause(partition)
            self.consumer.seek(partition, 0)  # or the poll would look for the group's offset
        self.rebalancing, self.interrupted = False, True

    def resume(self, offsets: dict[TopicPartition, int]) -> None:
        for partition, offset in offsets.items():
            self.consumer.seek(partition, offset)
            self.consumer.resume(partition)
        self.interrupted = False

    def poll(self, most: int) -> dict[TopicPartition, list[ConsumerRecord]]:
        """During a rebalance, call it again at once: a join that ends between two polls is sent again."""
        try:
            return dict(self.consumer.poll(WAIT_MS, most))
        except errors.InconsistentGroupProtocolError:
            raise Unavailable(
                f"The Kafka group {self._group} is in use by another deployment or program: "
                "stop that one, or give this one its own --kafka-group."
            ) from None
        except errors.KafkaError as error:
            if not isinstance(error.__cause__, _CommitsPending):
                raise
            time.sleep(0.02)
            return {}

    def describe_topics(self, every_ms: int = 0) -> None:
        """Refresh the topics' ids. Another broker may answer next time, so only long silence is a fault."""
        if (now := time.monotonic()) - self._described_at < every_ms / 1000:
            return
        try:
            self._describe()
            self._failing_since = None
        except errors.KafkaError as error:
            self._failing_since = self._failing_since or now
            is_silent = time.monotonic() - self._failing_since > SILENCE_SECONDS
            if is_silent or isinstance(error, errors.AuthorizationError):
                raise

    def _describe(self) -> None:
        topics = self._admin.describe_topics(self._topics)
        for topic in topics:
            fault = errors.for_code(topic["error_code"])
            if fault is errors.UnknownTopicOrPartitionError:
                raise Unavailable(f"Kafka has no topic {topic['name']}: create it, or mend --topic.")
            if fault is not errors.NoError:
                raise fault(topic["name"])
        self.topic_ids = {topic["name"]: str(topic.get("topic_id") or "") for topic in topics}
        self.partitions = [
            TopicPartition(topic["name"], partition["partition_index"])
            for topic in topics
            for partition in topic["partitions"]
        ]
        self._described_at = time.monotonic()

    def mirror(self, offsets: dict[TopicPartition, int]) -> None:
        """Tell Kafka how far Redis is, without waiting. Only lag monitors read this."""
        if offsets and (offsets != self._mirrored or self._mirroring.failed()):
            self._mirrored, self._mirroring = offsets, self.consumer.commit_async(_as_commits(offsets))

    def leave(self, offsets: dict[TopicPartition, int]) -> None:
        self._settled = lambda: True
        if not self.interrupted:
            with suppress(errors.KafkaError):
                self.consumer.commit(_as_commits(offsets), LEAVE_MS)
        with suppress(errors.KafkaError):
            self.consumer.close(autocommit=False, timeout_ms=LEAVE_MS)
        self._admin.close()


def _as_commits(offsets: dict[TopicPartition, int]) -> dict[TopicPartition, OffsetAndMetadata]:
    return {partition: OffsetAndMetadata(offset) for partition, offset in offsets.items()}

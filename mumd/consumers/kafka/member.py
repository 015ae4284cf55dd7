"""A member of the consumer group, with joining and fetching as separate steps.

kafka-python's `poll` does both, and sends a join again if it completed between two calls, so short
polls rebalance for ever. Parting the steps takes its private names, which this file and fetched.py
alone use. That is why its minor version is pinned.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

from kafka import KafkaConsumer, TopicPartition
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.errors import (
    InconsistentGroupProtocolError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from kafka.future import Future
from kafka.structs import OffsetAndMetadata

from mumd.consumers.kafka.connection import ANSWER_MS, client_options
from mumd.consumers.kafka.fetched import FetchedRecords, RecordParser
from mumd.errors import Unavailable
from mumd.settings.kafka import KafkaSettings

WAIT_MS = 400  # the longest that a step blocks: the loop wants a sign of life twice a second
METADATA_MS = 3000  # how soon a recreated topic, a new partition or a silent cluster is noticed
LEAVE_MS = 1000  # a goodbye only saves the others the session timeout
STALLED_MS = 60_000  # a worker that draws no batch for this long gives its partitions up

# While posts flow, the broker gathers them briefly, so that they are not committed one by one.
FLOWING = {"fetch_min_bytes": 512 * 1024, "fetch_max_wait_ms": 100}
# While none do, it answers at the first, and an idle worker seldom wakes.
IDLE = {"fetch_min_bytes": 1, "fetch_max_wait_ms": 1000}


class Member(KafkaConsumer):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings, group: str, deployment: str) -> None:
        self.deployment = deployment
        # Kafka admits to a group only those who name its assignor, which keeps other deployments out.
        assignor = RoundRobinPartitionAssignor()
        assignor.name = f"mumd-{deployment}"
        session_ms = int(settings.kafka_session_timeout * 1000)
        options = client_options(settings)
        try:
            super().__init__(
                **options,
                group_id=group,
                enable_auto_commit=False,
                auto_offset_reset="none",
                isolation_level="read_committed",
                partition_assignment_strategy=[assignor],
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=session_ms // 10,
                max_poll_interval_ms=STALLED_MS,
                metadata_max_age_ms=METADATA_MS,
                **FLOWING,
                fetch_max_bytes=8 * 1024 * 1024,
            )
        except KafkaError:
            self._client.close()  # or each attempt would leave its thread behind
            raise
        # The option of this name never reaches the metadata request.
        self._cluster.config["allow_auto_create_topics"] = False
        self._fetcher.PartitionRecords = RecordParser
        self._joining: Future | None = None
        self._mirroring: Future | None = None
        self._mirrored: dict[TopicPartition, int] = {}
        self.subscribe(settings.topic)

    def refresh(self) -> None:
        """Twice, since the first answer may be to a request that was already under way."""
        for _ in range(2):
            with suppress(TopicAuthorizationFailedError):
                self._net.run(self._refresh)
        if self._cluster.unauthorized_topics:
            raise TopicAuthorizationFailedError(", ".join(self._cluster.unauthorized_topics))

    async def _refresh(self) -> None:
        # The coordinator has a connection of its own, on which no held fetch is in the way.
        asking = self._manager.call_soon(self._cluster.refresh_metadata, self._coordinator.coordinator())
        await self._manager.wait_for(asking, ANSWER_MS)

    def _is_out_of_touch(self) -> bool:
        silence_ms = time.monotonic() * 1000 - self._cluster._last_successful_refresh_ms
        return bool(silence_ms > METADATA_MS + ANSWER_MS)

    def topic_id(self, topic: str) -> str | None:
        """None when there is no such topic, and empty when the broker is too old to have ids."""
        if self._cluster.partitions_for_topic(topic) is None:
            return None
        return str(self._cluster.topic_id(topic) or "")

    def must_join(self) -> bool:
        """Asking also tells the heartbeat that this worker has not stalled."""
        self._coordinator.poll_heartbeat()
        return self._joining is not None or bool(self._coordinator.need_rejoin())

    def join(self) -> Iterator[None]:
        """Join on kafka-python's own thread, and yield now and then until that is done."""
        if self._joining is None:
            self._joining = self._manager.call_soon(self._coordinator.ensure_active_group_async)
        while not self._joining.is_done:
            with suppress(KafkaError):  # a timeout, or the failure that is raised below
                self._net.run(self._manager.wait_for, self._joining, WAIT_MS)
            yield
        joined, self._joining = self._joining, None
        if isinstance(joined.exception, InconsistentGroupProtocolError):
            raise Unavailable(
                f"The Kafka group {self.config['group_id']} is in use by another deployment or program: "
                "stop that one, or give this one its own --kafka-group."
            )
        if joined.failed():
            raise joined.exception

    def fetch(self) -> list[FetchedRecords]:
        self._fetcher.maybe_validate_positions()
        self._fetcher.validate_offsets_if_needed()
        fetched, idle = self._fetcher.fetch_records(2**31, timeout_ms=WAIT_MS)
        self._fetcher.config.update(FLOWING if fetched else IDLE)
        if idle and not self._fetcher._completed_fetches:
            time.sleep(WAIT_MS / 1000)  # no partition is ours, or no broker can be asked
        if fetched or self._is_out_of_touch():
            # A fetch names its topic, so only now can we know that it was still the same one.
            self._net.run(self._refresh)
        return [records for partition in fetched.values() for records in partition]

    def mirror(self, offsets: dict[TopicPartition, int]) -> None:
        """Tell Kafka how far Redis is, without waiting. Only lag monitors read this."""
        refused = self._mirroring is not None and self._mirroring.failed()
        if offsets and (offsets != self._mirrored or refused):
            commits = {partition: OffsetAndMetadata(offset, "", -1) for partition, offset in offsets.items()}
            self._mirrored, self._mirroring = offsets, self.commit_async(commits)

    def leave(self, offsets: dict[TopicPartition, int]) -> None:
        with suppress(KafkaError):
            self.mirror(offsets)
            if self._mirroring is not None:
                self._net.run(self._manager.wait_for, self._mirroring, LEAVE_MS)
        with suppress(KafkaError):
            self.close(autocommit=False, timeout_ms=LEAVE_MS)

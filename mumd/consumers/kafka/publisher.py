"""Writes messages to a topic."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError, MessageSizeTooLargeError
from kafka.future import Future

from mumd.consumers.kafka.connection import ANSWER_MS, client_options, explained
from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings

DELIVERY_MS = 30_000  # rides out a broker's restart


class Message(NamedTuple):
    value: bytes | None  # None deletes the post whose id is the key
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes]] = ()


class Publisher:
    """Connects at the first send. The broker's own policy decides whether a missing topic is created."""

    def __init__(self, settings: BrokerSettings, topic: str | None = None) -> None:
        settings.require_topic()
        if topic is None and len(settings.topic) > 1:
            raise MumdError("Messages go to one topic: give --topic once.")
        self._settings = settings
        self._topic = topic or settings.topic[0]
        self._producer: KafkaProducer | None = None

    def send(self, messages: Iterable[Message]) -> int:
        """Wait until Kafka has them, and return how many it refused as too large.

        After `Unavailable`, some of them may have arrived.
        """
        with explained(self._settings):
            producer = self._producer = self._producer or self._connect()
            receipts = [self._start(producer, message) for message in messages]
            producer.flush()
            faults = [receipt.exception for receipt in receipts if receipt.exception]
            for fault in faults:
                if not isinstance(fault, MessageSizeTooLargeError):
                    self.close()  # an idempotent producer may not recover from a failed batch
                    raise fault
            return len(faults)

    def _start(self, producer: KafkaProducer, message: Message) -> Future:
        try:
            return producer.send(self._topic, message.value, message.key, list(message.headers))
        except MessageSizeTooLargeError as error:
            return Future().failure(error)

    def _connect(self) -> KafkaProducer:
        producer = KafkaProducer(
            **client_options(self._settings),
            compression_type="lz4",
            batch_size=256 * 1024,
            linger_ms=1000,  # the flush sends at once; until then, batches may fill
            max_block_ms=ANSWER_MS,
            request_timeout_ms=DELIVERY_MS // 3,
            delivery_timeout_ms=DELIVERY_MS,
        )
        try:
            producer.partitions_for(self._topic)
        except KafkaTimeoutError:
            producer.close(timeout=0)
            raise Unavailable(f"Kafka has no topic {self._topic}, and did not create it.") from None
        return producer

    def close(self) -> None:
        if self._producer:
            self._producer.close(timeout=1)
            self._producer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""Writes messages to a topic."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from kafka import KafkaProducer, errors
from kafka.future import Future

from mumd.consumers.kafka.connection import ANSWER_MS, client_options, explained
from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings

DELIVERY_MS = 30_000  # rides out a broker's restart
_REQUEST_BYTES = 1_000_000  # Event Hubs hangs up on requests of the usual 1 MiB
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class Message(NamedTuple):
    value: bytes | None  # None is a tombstone
    key: bytes  # a compacted topic refuses a message without one
    headers: Sequence[tuple[str, bytes]] = ()


class Publisher:
    """Connects at the first send. The broker's own policy decides whether a missing topic is created."""

    def __init__(self, settings: BrokerSettings, topic: str | None = None) -> None:
        if topic is None:
            settings.require_topic()
            if len(settings.topic) > 1:
                raise MumdError("Messages go to one topic: give --topic once.")
        self._settings = settings
        self._topic = topic or settings.topic[0]
        self._producer: KafkaProducer | None = None

    def send(self, messages: Iterable[Message]) -> int:
        """Wait until Kafka has them, and return how many it refused as too large.

        A retry may write a message twice. After `Unavailable`, some of them may have arrived.
        """
        with explained(self._settings):
            producer = self._producer = self._producer or self._connect()
            try:
                receipts = [self._start(producer, message) for message in messages]
                with suppress(errors.UnknownError):  # raised when a batch that was too large is split
                    producer.flush()
                return sum(map(_was_too_large, receipts))
            except errors.KafkaError:
                self.close()  # a new producer looks the brokers up afresh
                raise

    def _start(self, producer: KafkaProducer, message: Message) -> Future | None:
        with suppress(errors.MessageSizeTooLargeError):
            return producer.send(self._topic, message.value, message.key, list(message.headers))
        return None

    def _connect(self) -> KafkaProducer:
        producer = KafkaProducer(
            **client_options(self._settings),
            metrics_enabled=False,
            # An idempotent producer fails all later messages after one that is too large.
            enable_idempotence=False,
            acks="all",
            max_in_flight_requests_per_connection=1,  # a retry then keeps the order
            retry_backoff_ms=20,
            compression_type=self._settings.compression,
            batch_size=256 * 1024,
            max_request_size=_REQUEST_BYTES,
            linger_ms=100,  # the flush sends at once; until then, batches may fill
            max_block_ms=ANSWER_MS,
            request_timeout_ms=DELIVERY_MS // 3,
            delivery_timeout_ms=DELIVERY_MS,
        )
        try:
            producer.partitions_for(self._topic)
        except errors.KafkaTimeoutError:
            producer.close(timeout=0)
            raise Unavailable(f"Kafka has no topic {self._topic}, and did not create it.") from None
        return producer

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(errors.KafkaError):
                producer.close(timeout=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _was_too_large(receipt: Future | None) -> bool:
    with suppress(*_TOO_LARGE):
        return not (receipt and receipt.get(2 * DELIVERY_MS / 1000))
    return True

"""Turns Kafka's messages into a batch, and copies the unreadable ones to a dead-letter topic."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

import msgspec
import numpy as np
import polars as pl
import structlog
from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from mumd.consumers.errors import BadRecord
from mumd.consumers.formats.notices import notice_json
from mumd.consumers.kafka.encoding import AUTHOR_HEADER
from mumd.consumers.kafka.positions import name_of
from mumd.consumers.kafka.publisher import Message, Publisher
from mumd.consumers.kafka.registry import SchemaRegistry
from mumd.consumers.messages import MessageReader
from mumd.records import REJECT_BYTES, Batch, Deletion, Reject
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings

Fetched = Mapping[TopicPartition, Sequence[ConsumerRecord]]


class MessageDecoder:
    def __init__(self, settings: KafkaSettings, inputs: InputSettings) -> None:
        self._reader, self._registry = MessageReader(inputs), SchemaRegistry(settings)
        self._dead_letters = Publisher(settings, topic) if (topic := settings.dead_letter_topic) else None

    def decode(self, fetched: Fetched) -> Batch:
        """One call to the reader for all the partitions, as each call has a fixed cost."""
        records = list(chain.from_iterable(fetched.values()))
        values, faults = [record.value for record in records], []
        self._registry.unknown.clear()
        for index, record in enumerate(records):
            if record.headers or not record.value or not record.value[0]:
                try:
                    values[index] = self._json_of(record)
                except BadRecord as fault:
                    values[index] = b""
                    faults.append(Reject(fault.reason, "", index, fault.detail, record.value or b""))
        batch = self._reader.read(values, "", range(len(values)))
        batch.rejects = [
            reject._replace(source=name_of(at), line=at.offset, record=reject.record[:REJECT_BYTES])
            for reject in sorted([*batch.rejects, *faults], key=lambda reject: reject.line)
            for at in [records[reject.line]]
        ]
        counts = [len(part) for part in fetched.values()]
        posts = np.diff(batch.posts["record"].to_numpy().searchsorted([0, *accumulate(counts)]))
        batch.sizes = list(zip(counts, posts.tolist(), strict=True))
        batch.posts = _identified(batch.posts, records).drop("record")
        return batch

    def copy_dead_letters(self, fetched: Fetched, rejects: Sequence[Reject]) -> None:
        """Before the commit, so a dead letter may be sent twice but is never missed."""
        if not (self._dead_letters and rejects):
            return
        records = {(name_of(at), at.offset): at for at in chain.from_iterable(fetched.values())}
        letters = [_dead_letter(records[reject.source, reject.line], reject) for reject in rejects]
        if too_large := self._dead_letters.send(letters):
            structlog.get_logger().warning(
                "dead letters too large for their topic; see mumd rejects", letters=too_large
            )

    def close(self) -> None:
        self._registry.close()
        if self._dead_letters:
            self._dead_letters.close()

    def _json_of(self, record: ConsumerRecord) -> bytes:
        if record.value is not None:
            return self._registry.to_json(record.value, record.headers, "__value_schema_id")
        if not record.key:
            raise BadRecord("empty", "has neither a key nor a value")
        post = _id_in(self._registry.to_json(record.key, record.headers, "__key_schema_id"))
        author = dict(record.headers).get(AUTHOR_HEADER)
        return notice_json(Deletion(post, author.decode(errors="replace") if author else None))


def _id_in(key: bytes) -> str:
    """A key is the id itself, or JSON that holds only the id, as Kafka Connect writes it."""
    with suppress(ValueError, RecursionError):
        value: Any = msgspec.json.decode(key)
        while isinstance(value, dict):
            (value,) = [value["payload"]] if "payload" in value else value.values()
        if type(value) in (str, int):
            return str(value)
    return key.decode(errors="replace")


def _identified(posts: pl.DataFrame, records: Sequence[ConsumerRecord]) -> pl.DataFrame:
    """A post with neither id nor time is known by its message, so that an equal one is another post."""
    anonymous = posts["id"].is_null() & posts["time"].is_null()
    if not anonymous.any():
        return posts
    messages = np.array([(at.partition, at.timestamp, at.offset) for at in records], np.int64)
    numbers = np.bitwise_xor.reduce(messages << [48, 20, 0], axis=1)[posts["record"]] & (2**63 - 1)
    return posts.with_columns(pl.col("occurrence").fill_null(pl.when(anonymous).then(pl.Series(numbers))))


def _dead_letter(record: ConsumerRecord, reject: Reject) -> Message:
    fields = {
        "reason": reject.reason,
        "detail": reject.detail,
        "source": reject.source,
        "offset": reject.line,
    }
    kept = [(name, value) for name, value in record.headers if value is not None]
    headers = [(f"mumd.{name}", str(value).encode()) for name, value in fields.items()]
    return Message(record.value, record.key or f"{reject.source}@{reject.line}".encode(), kept + headers)

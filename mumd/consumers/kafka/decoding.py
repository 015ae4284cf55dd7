"""Turns fetched messages into a batch, and copies the unreadable ones to a dead-letter topic."""

from collections.abc import Sequence
from itertools import chain

import structlog

from mumd.consumers.kafka.fetched import FetchedRecords
from mumd.consumers.kafka.positions import name_of
from mumd.consumers.kafka.publisher import Message, Publisher
from mumd.consumers.messages import read_messages
from mumd.consumers.source import Batch
from mumd.records import Reject
from mumd.settings.inputs import InputSettings

log = structlog.get_logger()


def decode(fetched: Sequence[FetchedRecords], inputs: InputSettings, dead_letters: Publisher | None) -> Batch:
    values = list(chain.from_iterable(records.values for records in fetched))
    # One call for all partitions, as each call has a fixed cost. Rejects come back by their index.
    batch = read_messages(values, inputs, "", range(len(values))) if values else Batch()
    originals = [values[reject.line] for reject in batch.rejects]
    batch.rejects = [_located(reject, fetched) for reject in batch.rejects]
    if dead_letters and originals:
        _copy(dead_letters, batch.rejects, originals)
    for records in fetched:
        _add_tombstones(batch, records)
    return batch


def _located(reject: Reject, fetched: Sequence[FetchedRecords]) -> Reject:
    index = reject.line
    for records in fetched:
        if index < len(records.offsets):
            break
        index -= len(records.offsets)
    return reject._replace(source=name_of(records.partition), line=records.offsets[index])


def _add_tombstones(batch: Batch, records: FetchedRecords) -> None:
    deleted = [key.decode(errors="replace") for _, key in records.tombstones if key]
    if deleted:
        batch.deleted_posts = [*batch.deleted_posts, *deleted]
        batch.notices["delete"] += len(deleted)
    batch.rejects = [
        *batch.rejects,
        *(
            Reject("empty", name_of(records.partition), offset, "It has neither a key nor a value.", b"")
            for offset, key in records.tombstones
            if not key
        ),
    ]


def _copy(dead_letters: Publisher, rejects: Sequence[Reject], values: Sequence[bytes]) -> None:
    """Before the commit, so a dead letter may be sent twice but is never missed."""
    letters = [Message(value, None, _headers(reject)) for reject, value in zip(rejects, values, strict=True)]
    if too_large := dead_letters.send(letters):
        log.warning("dead letters too large for their topic; see mumd rejects", letters=too_large)


def _headers(reject: Reject) -> list[tuple[str, bytes]]:
    fields = {
        "reason": reject.reason,
        "detail": reject.detail,
        "source": reject.source,
        "offset": reject.line,
    }
    return [(f"mumd.{name}", str(value).encode()) for name, value in fields.items()]

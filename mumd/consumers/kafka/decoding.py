"""Turns stretches of messages into a batch, and copies the unreadable ones to a dead-letter topic."""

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


def decode(
    stretches: Sequence[FetchedRecords], inputs: InputSettings, dead_letters: Publisher | None
) -> Batch:
    values = list(chain.from_iterable(stretch.values for stretch in stretches))
    # One call for all partitions, as each call has a fixed cost. Rejects come back by their index.
    batch = read_messages(values, inputs, "", range(len(values))) if values else Batch()
    originals = [values[reject.line] for reject in batch.rejects]
    batch.rejects = [_located(reject, stretches) for reject in batch.rejects]
    if dead_letters and originals:
        _copy(dead_letters, batch.rejects, originals)
    for stretch in stretches:
        _add_tombstones(batch, stretch)
    return batch


def _located(reject: Reject, stretches: Sequence[FetchedRecords]) -> Reject:
    index = reject.line
    for stretch in stretches:
        if index < len(stretch.offsets):
            break
        index -= len(stretch.offsets)
    return reject._replace(source=name_of(stretch.partition), line=stretch.offsets[index])


def _add_tombstones(batch: Batch, stretch: FetchedRecords) -> None:
    deleted = [key.decode(errors="replace") for _, key in stretch.tombstones if key]
    if deleted:
        batch.deleted_posts = [*batch.deleted_posts, *deleted]
        batch.notices["delete"] += len(deleted)
    batch.rejects = [
        *batch.rejects,
        *(
            Reject("empty", name_of(stretch.partition), offset, "It has neither a key nor a value.", b"")
            for offset, key in stretch.tombstones
            if not key
        ),
    ]


def _copy(dead_letters: Publisher, rejects: Sequence[Reject], values: Sequence[bytes]) -> None:
    """Before the commit, so a letter may be sent twice but is never missed."""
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

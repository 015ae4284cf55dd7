"""How far each shard has taken each source. A worker reads on from the lowest."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from mumd.arrays import Mask
from mumd.errors import Refused
from mumd.records import Batch
from mumd.state.checkpoint.keys import POSITIONS, StoredPosition, decode_position, lowest
from mumd.state.redis.client import STEP, Store, as_dict, field_reads
from mumd.state.redis.transaction import Transaction

_START = StoredPosition(-1, 0, "", -1)


class Step(NamedTuple):
    key: str
    expected: Sequence[StoredPosition]  # on each shard
    start: StoredPosition
    end: StoredPosition


class Overlap(NamedTuple):
    """The part of a batch that a shard took before another lost it. Nothing in it is reported twice."""

    rows: Mask  # for each post, and for the batch's end
    is_whole: bool


def _decoded(value: bytes | None) -> StoredPosition:
    return decode_position(value) if value else _START


def _lowest_positions(store: Store, prefix: str) -> dict[str, StoredPosition]:
    found: list[dict[bytes, bytes]] = [{} for _ in store.shards]
    pattern, cursors = "".join(f"\\{letter}" for letter in prefix) + "*", dict.fromkeys(store.shards, b"0")
    while cursors:
        scans = {
            shard: [("HSCAN", shard.keys[POSITIONS], cursor, "MATCH", pattern, "COUNT", STEP)]
            for shard, cursor in cursors.items()
        }
        for shard, [(cursors[shard], page)] in store.ask_each(scans).items():
            found[shard.number] |= as_dict(page)
        cursors = {shard: cursor for shard, cursor in cursors.items() if cursor != b"0"}
    values = {key.decode(): lowest([own.get(key) for own in found]) for key in found[0]}
    return {key: decode_position(value) for key, value in values.items() if value}


def read_positions(store: Store, prefix: str) -> dict[str, str]:
    return {key: position.value for key, position in _lowest_positions(store, prefix).items()}


class PositionLog:
    """The positions that one worker has read or written."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._written: dict[str, StoredPosition] = {}
        self._read: dict[str, StoredPosition] = {}  # by the source's thread

    def read(self, prefix: str) -> dict[str, str]:
        positions = _lowest_positions(self._store, prefix)
        self._read.update(positions)
        return {key: position.value for key, position in positions.items()}

    def _on_each_shard(self, keys: list[str]) -> dict[str, list[bytes | None]]:
        replies = self._store.ask_all(lambda names: field_reads(names[POSITIONS], keys)) if keys else []
        columns = ([value for page in pages for value in page] for pages in replies)
        return dict(zip(keys, map(list, zip(*columns, strict=True)), strict=True))

    def plan(self, batch: Batch) -> list[Step]:
        """The batch must start at the lowest position."""
        records = len(batch.posts) + len(batch.rejects) + batch.skipped.total() + batch.notices.total()
        sizes = [*(batch.sizes or [(records, len(batch.posts))]), *[(0, 0)] * len(batch.offsets)]
        starts = {key: self._written.get(key, _START) for key, _, _ in batch.offsets}
        unsure = [key for key, before, _ in batch.offsets if starts[key].value != before]
        stored, steps = self._on_each_shard(unsure), []
        for (key, before, after), (records, posts) in zip(batch.offsets, sizes, strict=False):
            start = _decoded(lowest(stored[key])) if key in stored else starts[key]
            if before != (None if start is _START else start.value):
                raise Refused(f"The stored position of {key} is not the one that this batch starts from.")
            expected = (
                list(map(_decoded, stored[key])) if key in stored else [start] * len(self._store.shards)
            )
            end = StoredPosition(max(start.records, 0) + records, start.posts + posts, after)
            steps.append(Step(key, expected, start, end))
        return steps

    def note(self, steps: Sequence[Step]) -> None:
        self._written.update((step.key, step.end) for step in steps)

    def check(self) -> None:
        """The lowest position goes back only when a shard has lost writes."""
        known = [*self._read.copy().items(), *self._written.items()]
        stored = self._on_each_shard(list(dict(known)))
        for key, position in known:
            if _decoded(lowest(stored[key])).records < position.records:
                raise Refused(f"Redis has lost its latest writes, so {key} is read again.")


def advance(change: Transaction, steps: Sequence[Step], values: Sequence[bytes | None]) -> Overlap | None:
    """Move a shard's positions, given their stored values. None if all of the batch is new to it."""
    taken, is_whole = [], bool(steps)
    for (key, expected, start, end), stored in zip(steps, map(_decoded, values), strict=True):
        if (stored.records, stored.value) != (
            expected[change.shard.number].records,
            expected[change.shard.number].value,
        ):
            raise Refused(f"The stored position of {key} is not the one that this batch starts from.")
        taken.append((stored.most_posts - start.posts, end.posts - start.posts))
        is_whole &= stored.most_records >= end.records
        most = max(stored.most_records, end.records), max(stored.most_posts, end.posts)
        position = StoredPosition(end.records, end.posts, end.value, *most)
        change.write("HSET", change.keys[POSITIONS], key, msgspec.json.encode(position))
    is_whole &= any(step.end.records > max(step.start.records, 0) for step in steps)
    if not is_whole and not any(old > 0 for old, _ in taken):
        return None
    return Overlap(np.concatenate([*(np.arange(size) < old for old, size in taken), [is_whole]]), is_whole)

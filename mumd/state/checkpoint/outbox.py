"""Passes counted posts on to sinks: at least once, and only if they were counted.

A commit stores its posts in the outbox. They are then sent, and the next commit removes them. Whatever a dead
worker has left there is sent by the next one.
"""

import io
import secrets
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec
import polars as pl

from mumd.state.checkpoint.buffers import among
from mumd.state.checkpoint.keys import OUTBOX, SINKS
from mumd.state.profiles.tombstones import erased_among
from mumd.state.redis.client import Store, as_dict
from mumd.state.redis.transaction import Transaction, transact

_ABANDONED_SECONDS = 10.0  # another worker's entry that is this old is sent again


class Sink(Protocol):
    """`send` and `erase` return once the data is safe, and raise `Unavailable` if it is not."""

    name: str

    @property
    def position(self) -> int:
        """A file's length, so that a crash repeats no row. Always 0 for a stream, which gets erasures."""

    def rewind(self, position: int) -> None: ...

    def send(self, posts: pl.DataFrame) -> None: ...

    def erase(self, users: list[str]) -> None: ...


class OutboxEntry(NamedTuple):
    """The name of a field."""

    sink: str
    position: int | None  # the sink's, before these posts; None for an erasure
    token: str


_decode_entry = msgspec.json.Decoder(OutboxEntry).decode


def _field(sink: str, position: int | None) -> bytes:
    return msgspec.json.encode(OutboxEntry(sink, position, secrets.token_hex(8)))


def _packed(posts: pl.DataFrame) -> bytes:
    return posts.write_ipc_stream(None).getvalue()


class Outbox:
    def __init__(self, store: Store, sinks: Sequence[Sink]) -> None:
        self._store, self.sinks = store, {sink.name: sink for sink in sinks}
        self._sent: defaultdict[int, list[bytes]] = defaultdict(list)  # by shard
        self._first_seen: dict[bytes, float] = {}
        for sink in sinks:
            stored = store.ask_all(lambda keys: [("HGET", keys[SINKS], sink.name)])  # noqa: B023 - called at once
            sink.rewind(max(int(position or 0) for [position] in stored))
        if sinks:
            self._send_abandoned(patience=0)
            self._acknowledge_all()

    def queue(self, change: Transaction, posts: pl.DataFrame) -> list[bytes]:
        """`posts` has the sinks' columns, and `order`. Returns the fields to give to `send`."""
        fields = [_field(sink.name, sink.position) for sink in self.sinks.values()]
        change.write_fields(change.keys[OUTBOX], dict.fromkeys(fields, _packed(posts)))
        return fields

    def send(self, queued: Mapping[int, tuple[pl.DataFrame, list[bytes]]]) -> None:
        """Call it after each commit, with what each shard has queued."""
        self._sent = defaultdict(list, {shard: fields for shard, (_, fields) in queued.items()})
        for sink in self.sinks.values() if queued else ():
            sink.send(_in_order([posts for posts, _ in queued.values()]))

    def acknowledge(self, change: Transaction) -> None:
        change.write_each("HDEL", change.keys[OUTBOX], self._sent[change.shard.number])
        change.write_fields(change.keys[SINKS], {name: sink.position for name, sink in self.sinks.items()})

    def _acknowledge_all(self) -> None:
        def acknowledge(changes: list[Transaction]) -> None:
            for change in changes:
                self.acknowledge(change)

        transact(self._store, acknowledge, when_full=True)
        self._sent.clear()

    def tend(self) -> None:
        if self.sinks:
            self._send_abandoned(_ABANDONED_SECONDS)
            if any(self._sent.values()):
                self._acknowledge_all()

    def _send_abandoned(self, patience: float) -> None:
        """An erasure waits until no posts are before it."""
        store, now = self._store, time.monotonic()
        earlier, self._first_seen = self._first_seen, {}
        posts, erased = defaultdict(list), defaultdict[str, list[str]](list)
        for shard, [fields] in zip(
            store.shards, store.ask_all(lambda keys: [("HKEYS", keys[OUTBOX])]), strict=True
        ):
            entries = {field: _decode_entry(field) for field in set(fields) - set(self._sent[shard.number])}
            entries = {field: entry for field, entry in entries.items() if entry.sink in self.sinks}
            self._first_seen |= {field: earlier.get(field, now) for field in entries}
            young = {field for field in entries if now - self._first_seen[field] < patience}
            is_blocked = any(entries[field].position is not None and field in earlier for field in young)
            for field, (name, position, _) in entries.items():
                if (is_blocked if position is None else field in young) or not (
                    value := shard.one("HGET", shard.keys[OUTBOX], field)
                ):
                    continue
                self._sent[shard.number].append(field)
                if position is None:
                    erased[name] += msgspec.json.decode(value)
                elif position >= self.sinks[name].position:
                    posts[name].append(pl.read_ipc_stream(io.BytesIO(value)))
        for name, tables in posts.items():
            self.sinks[name].send(_in_order(tables))
        for name, users in erased.items():
            self.sinks[name].erase(users)


def _in_order(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return (pl.concat(tables).sort("order") if tables[1:] else tables[0]).drop("order")


def read_sinks(store: Store) -> dict[str, int]:
    """The position of every sink that a worker has used."""
    return {name.decode(): int(at) for name, at in as_dict(store.one("HGETALL", store.keys[SINKS])).items()}


def erase(change: Transaction, users: Sequence[bytes]) -> None:
    """Take erased users' posts out of the outbox, and tell the streams of these users."""
    for field, value in as_dict(change.read("HGETALL", change.keys[OUTBOX])).items():
        if _decode_entry(field).position is not None:
            posts = pl.read_ipc_stream(io.BytesIO(value))
            if erased := erased_among(change, posts["user"].cast(pl.Binary), exactly=True):
                change.write(
                    "HSET", change.keys[OUTBOX], field, _packed(posts.filter(~among([posts["user"]], erased)))
                )
    for name, position in as_dict(change.read("HGETALL", change.keys[SINKS])).items():
        if users and position == b"0":
            value = msgspec.json.encode([user.decode() for user in users])
            change.write("HSET", change.keys[OUTBOX], _field(name.decode(), None), value)

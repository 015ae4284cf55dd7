"""The one way in which a shard changes: lock, read, then write all or nothing.

A shard's lock only keeps writers from wasting each other's work. Safety comes from WATCH: every transaction
changes the shard's meta hash, so Redis refuses one that was overtaken after its lock ran out.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from redis import exceptions

from mumd.errors import MumdError, Refused, Unavailable
from mumd.state.redis.client import Shard, Store, field_reads, in_turn
from mumd.state.redis.connection import (
    Command,
    Connection,
    OutOfMemory,
    Redirected,
    checked,
    exchange,
    is_redirected,
)
from mumd.state.redis.connection import Value as Value
from mumd.state.redis.keys import Placement, declared_keys
from mumd.state.redis.meta import Meta

T = TypeVar("T")

LOCK_MS = 2000  # how long a killed worker can hold up the others
_LONGEST_LOCK_MS = 10_000
_SHARDS_A_ROUND = 16  # where there are more, workers commit to different ones at once
_POLL_SECONDS = 0.002
_PATIENCE_SECONDS = 20.0  # only a full backup or a slot move keeps a shard for long
# A full Redis refuses MULTI, but runs a script that declares allow-oom. Each command follows its length.
_WRITE_WHEN_FULL = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'sequence') or '0') ~= ARGV[1] then return false end
local at = 2
while at <= #ARGV do
  redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
  at = at + ARGV[at] + 1
end
return {}"""


class Transaction:
    def __init__(self, shard: Shard, connection: Connection, meta: Meta, is_full: bool) -> None:
        self.shard, self.store, self.keys, self.meta = shard, shard.store, shard.keys, meta
        self.connection, self._is_full = connection, is_full
        self._writes: list[Command] = []
        self._fields: dict[str, Value] = {}

    def read(self, *command: Value) -> Any:
        return self.connection.ask(command)[0]

    def read_fields(self, key: str, fields: Sequence[Value]) -> list[bytes | None]:
        return [value for page in self.connection.ask(*field_reads(key, fields)) for value in page]

    def write(self, *command: Value) -> None:
        """Queue a command. Nothing is sent until the transaction ends without a fault."""
        self._writes.append(command)

    def write_each(self, command: str, key: str, arguments: Sequence[Value]) -> None:
        if arguments:
            self._writes.append((command, key, *arguments))

    def write_fields(self, key: str, fields: Mapping[Any, Value]) -> None:
        self.write_each("HSET", key, in_turn(list(fields), list(fields.values())))

    def set(self, field: str, value: Value) -> None:
        self._fields[field] = value

    def add(self, field: str, amount: int = 1) -> int:
        """Raise a counter in the meta hash, and return its new value."""
        total = int(self._fields.get(field, self.meta.count(field))) + amount
        if amount:
            self._fields[field] = total
        return total

    def commands(self) -> list[Command]:
        """All that was queued, as one atomic step. The last reply is nil if another writer came first."""
        if self._writes or self._fields:
            self.add("sequence")
            self.write_fields(self.keys.meta, self._fields)
        if not self._is_full:
            return [("MULTI",), *self._writes, ("DEL", self.keys.lock, self.keys.wanted), ("EXEC",)]
        keys = list(dict.fromkeys([self.keys.meta, *(command[1] for command in self._writes)]))
        words = [word for command in self._writes for word in (len(command), *command)]
        return [
            ("UNWATCH",),
            ("EVAL", _WRITE_WHEN_FULL, len(keys), *keys, self.meta.count("sequence"), *words),
        ]


def read_each(requests: Mapping[Transaction, Sequence[Command]]) -> dict[Transaction, list[Any]]:
    """Read from several shards in one round trip."""
    replies = exchange({change.connection: commands for change, commands in requests.items()})
    return {change: checked(own, change.store.name) for change, own in zip(requests, replies, strict=True)}


def transact(
    store: Store,
    body: Callable[[list[Transaction]], Sequence[T] | None],
    shards: Sequence[Shard] | None = None,
    when_full: bool = False,
) -> dict[int, T]:
    """Commit one transaction on each shard, and return what `body` gave for each, by the shard's number.

    `body` gets some shards that are free, and is called again for the rest, and any that were overtaken.
    After `Unavailable`, any of the shards may have committed. `when_full` lets an erasure through on a
    server that is out of memory; its commands may have 7,000 arguments each.
    """
    pending = list(store.shards if shards is None else shards)
    results: dict[int, T] = {}
    retried = (Redirected, OutOfMemory) if when_full else (Redirected,)
    deadline, lock_ms = time.monotonic() + _PATIENCE_SECONDS, LOCK_MS
    while pending:
        done: dict[Shard, Any] = {}
        started = time.monotonic()
        with suppress(*retried), _begun(pending[:_SHARDS_A_ROUND], when_full, lock_ms) as changes:
            outcomes: Sequence[Any] = (body(changes) if changes else None) or [None] * len(changes)
            triples = zip(changes, outcomes, _execute(changes), strict=True)
            done = {change.shard: outcome for change, outcome, is_stored in triples if is_stored}
        results |= {shard.number: outcome for shard, outcome in done.items()}
        rotated = pending[_SHARDS_A_ROUND:] + pending[:_SHARDS_A_ROUND]
        if pending := [shard for shard in rotated if shard not in done]:
            now = time.monotonic()
            # A body that outlasted its lock would otherwise be overtaken every time.
            lock_ms = min(max(lock_ms, round(2000 * (now - started))), _LONGEST_LOCK_MS)
            deadline = now + _PATIENCE_SECONDS if done else deadline
            if not done:
                _wait_for_any(pending, deadline)
    return dict(sorted(results.items()))


@contextmanager
def transaction(target: Store | Shard, when_full: bool = False) -> Iterator[Transaction]:
    """A transaction on one shard. That of a store is on its home shard."""
    shard = target.home if isinstance(target, Store) else target
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with _begun([shard], when_full, LOCK_MS) as changes:
            if changes:
                yield changes[0]
                if not _execute(changes)[0]:
                    raise Refused("Another writer changed the state during a commit, or its slot moved.")
                return
        _wait_for_any([shard], deadline)


@contextmanager
def _begun(shards: Sequence[Shard], when_full: bool, lock_ms: int) -> Iterator[list[Transaction]]:
    """A transaction on each of the shards whose lock is free. WATCH needs a connection for each."""
    token, locked = secrets.token_hex(8).encode(), []
    try:
        with ExitStack() as stack:
            requests = {
                stack.enter_context(shard.connection()): _opening(shard, token, lock_ms) for shard in shards
            }
            opened = list(zip(shards, requests, exchange(requests), strict=True))
            locked = [shard for shard, _, replies in opened if replies[0] == b"OK"]
            changes = []
            for shard, connection, replies in opened:
                if is_full := when_full and isinstance(replies[0], exceptions.OutOfMemoryError):
                    replies[0] = b"OK"  # there is no room for a lock, and the script needs none
                if is_redirected(replies):
                    connection.disconnect()
                    shard.store.deployment.invalidate()
                    if shard in locked:
                        _unlock(shard, shard.keys.lock, token)
                elif replies[0] is None:
                    connection.ask(("UNWATCH",))
                else:
                    meta, *types = checked(replies, shard.name)[2:]
                    _check_types(requests[connection][3:], types, shard)
                    changes.append(Transaction(shard, connection, Meta(meta, shard), is_full))
            yield changes
    except BaseException as error:
        if type(error) is not Unavailable:  # a server that does not answer would only delay us further
            for shard in locked:
                _unlock(shard, shard.keys.lock, token)
        raise


def _opening(shard: Shard, token: bytes, lock_ms: int) -> list[Command]:
    keys, declared = shard.keys, declared_keys().values()
    return [
        ("SET", keys.lock, token, "NX", "PX", lock_ms),
        ("WATCH", keys.meta),
        ("HGETALL", keys.meta),
        *(("TYPE", keys[key]) for key in declared if not shard.number or key.placement is not Placement.HOME),
    ]


def _check_types(asked: Sequence[Command], found: Sequence[bytes], shard: Shard) -> None:
    """Redis does not roll back, so a write that would fail must be found before the first is sent."""
    for (_, key), actual in zip(asked, found, strict=True):
        if actual != b"none" and actual.decode() != (kind := shard.keys.types[str(key)]):
            raise MumdError(f"The Redis key {key!s} is not mumd's {kind}: choose another --namespace.")


def _execute(changes: Sequence[Transaction]) -> list[bool]:
    """Which of the transactions were stored."""
    stored, is_wanted = [], False
    all_replies = exchange({change.connection: change.commands() for change in changes})
    for change, replies in zip(changes, all_replies, strict=True):
        if is_redirected(replies):
            change.store.deployment.invalidate()
            stored.append(False)
            continue
        outcomes = checked(replies, change.store.name)[-1]
        for outcome in outcomes or ():
            if isinstance(outcome, Exception):
                raise MumdError(f"Redis applied only part of a commit ({outcome}): restore a full backup.")
        stored.append(outcomes is not None)
        is_wanted |= bool(outcomes) and outcomes[-1] == 2
    if is_wanted:  # or a writer with a backlog would take the lock straight back, and starve the others
        time.sleep(2 * _POLL_SECONDS)
    return stored


def _wait_for_any(shards: Sequence[Shard], deadline: float) -> None:
    asks: dict[Shard, list[Command]] = {
        shard: [("SET", shard.keys.wanted, 1, "PX", LOCK_MS), ("EXISTS", shard.keys.lock)] for shard in shards
    }
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        try:
            if not all(is_locked for _, is_locked in shards[0].store.ask_each(asks).values()):
                return
        except OutOfMemory:
            return
    raise Unavailable("A shard stays busy: a full backup is holding its lock, or its slot is moving.")


@contextmanager
def holding(shard: Shard, lock: str) -> Iterator[None]:
    """Wait for a lock in the shard's slot, and keep renewing it. It runs out soon after kill -9."""
    token, released = secrets.token_hex(8).encode(), threading.Event()

    def renew() -> None:
        while not released.wait(LOCK_MS / 4000):
            with suppress(MumdError):
                if shard.one("GET", lock) in (token, None):
                    shard.one("SET", lock, token, "PX", 2 * LOCK_MS)

    def acquire() -> bool:
        try:
            return bool(shard.one("SET", lock, token, "NX", "PX", 2 * LOCK_MS))
        except OutOfMemory:  # no room for a lock, and none for other writers
            return not shard.one("EXISTS", lock)

    while not acquire():
        time.sleep(0.005)
    renewing = threading.Thread(target=renew, name="lock", daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        _unlock(shard, lock, token)


def _unlock(shard: Shard, lock: str, token: bytes) -> None:
    with suppress(Unavailable):
        if shard.one("GET", lock) == token:
            shard.one("DEL", lock)

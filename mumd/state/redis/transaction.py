"""The one way in which the state changes: lock, read, then write all or nothing.

The lock only keeps writers from wasting each other's work. Safety comes from WATCH: every transaction
changes the meta hash, so one whose lock ran out, and that was overtaken, is refused by Redis itself.
"""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from mumd.errors import MumdError, Refused, Unavailable
from mumd.state.redis.client import Command, Connection, Store, field_reads, in_turn
from mumd.state.redis.meta import Meta

LOCK_MS = 2000  # how long a killed worker can hold up the others
_LOCK_PATIENCE = 20.0  # seconds; only a full backup holds the lock for long
Value = str | bytes | int | float


class Transaction:
    def __init__(self, store: Store, line: Connection, meta: Meta) -> None:
        self.store, self.keys, self.meta = store, store.keys, meta
        self._line = line
        self._writes: list[Command] = []
        self._fields: dict[str, Value] = {}

    def read(self, *command: Value) -> Any:
        return self._line.ask(command)[0]

    def read_fields(self, key: str, fields: Sequence[Value]) -> list[bytes | None]:
        return [value for page in self._line.ask(*field_reads(key, fields)) for value in page]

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

    def execute(self) -> None:
        if self._writes or self._fields:
            self.add("sequence")
            self.write_fields(self.keys.meta, self._fields)
        replies = self._line.ask(("MULTI",), *self._writes, ("DEL", self.keys.lock), ("EXEC",))[-1]
        if replies is None:
            raise Refused("Another writer changed the state during a commit.")
        for reply in replies:
            if isinstance(reply, Exception):
                raise MumdError(f"Redis applied only part of a commit ({reply}): restore a full backup.")


def lock(store: Store) -> bytes:
    """Wait for the writers' lock, and return the token that unlocks it."""
    token, deadline = secrets.token_hex(8).encode(), time.monotonic() + _LOCK_PATIENCE
    while not store.one("SET", store.keys.lock, token, "NX", "PX", LOCK_MS):
        if time.monotonic() > deadline:
            raise Unavailable("Another writer, such as a full backup, is holding the state's lock.")
        time.sleep(0.002)
    return token


@contextmanager
def transaction(store: Store) -> Iterator[Transaction]:
    keys, token = store.keys, lock(store)
    with store.line() as line:
        try:
            types = line.ask(("WATCH", keys.meta), *(("TYPE", key) for key in keys.types))[1:]
            _check_types(keys.types, types)
            current = Transaction(store, line, Meta(line.ask(("HGETALL", keys.meta))[0], store))
            yield current
            current.execute()
        except BaseException as error:
            line.hang_up()
            if not isinstance(error, Unavailable):
                unlock(store, token)
            raise


def _check_types(expected: Mapping[str, str], found: Sequence[bytes]) -> None:
    """Redis does not roll back, so a write that would fail must be found before the first is sent."""
    for (key, kind), actual in zip(expected.items(), found, strict=True):
        if actual not in (b"none", kind.encode()):
            raise MumdError(f"The Redis key {key} is not mumd's {kind}: choose another --namespace.")


def unlock(store: Store, token: bytes) -> None:
    with suppress(Unavailable):
        if store.one("GET", store.keys.lock) == token:
            store.one("DEL", store.keys.lock)

"""Reads and writes many users' fields at once, each on its user's shard."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mumd.arrays import Ints
from mumd.state.profiles.keys import ACCOUNTS, CLOSED, DELETED, TOMBSTONES
from mumd.state.redis.client import STEP, Command, Store, in_turn
from mumd.state.redis.keys import Key
from mumd.state.redis.transaction import Transaction, read_each

_USUALLY_EMPTY = (ACCOUNTS, CLOSED, DELETED, TOMBSTONES)

Fields = Sequence[Any]


class Routing:
    """Some users, known by their rows. Each method takes a row for each field; by default it is their id."""

    def __init__(
        self,
        users: list[bytes],
        places: Ints,
        targets: Sequence[Any],
        ask: Callable[[Any], Mapping[Any, list[Any]]],
    ) -> None:
        self.users, self.everyone = users, np.arange(len(users))
        self.places = places  # each user's index among the targets, which are shards or transactions
        self._targets, self._ask = targets, ask
        self._present: set[Key] | None = None

    @classmethod
    def reading(cls, store: Store, users: list[bytes]) -> Self:
        return cls(users, store.shard_of(users), store.shards, store.ask_each)

    @classmethod
    def writing(cls, changes: Sequence[Transaction], users: list[bytes]) -> Self:
        """Every user's shard must be among the transactions."""
        return cls(users, places_of(changes, users), changes, read_each)

    def ids(self, rows: Ints) -> list[bytes]:
        return self.users if rows is self.everyone else _taken(self.users, rows)

    def split(self, rows: Ints) -> Iterator[tuple[Any, Ints]]:
        """Each shard that has some of these rows, and their indices."""
        places = self.places[rows]
        for place in np.flatnonzero(np.bincount(places)).tolist():
            yield self._targets[place], np.flatnonzero(places == place)

    def has(self, key: Key) -> bool:
        """Whether a key that is usually empty exists on any of the users' shards."""
        if self._present is None:
            self.read([], self.everyone)
        return key in (self._present or ())

    def read(self, keys: Sequence[Key], rows: Ints, fields: Fields | None = None) -> list[list[Any]]:
        """For each key, the fields' values in a hash, or whether they are in a set. One round trip."""
        fields = self.ids(rows) if fields is None else fields
        parts, requests = dict(self.split(rows)), dict[Any, list[Command]]()
        probed = _USUALLY_EMPTY if self._present is None and rows is self.everyone else ()
        for target, indices in parts.items():
            own = fields if len(parts) == 1 else _taken(fields, indices)
            requests[target] = [
                ("HMGET" if key.kind == "hash" else "SMISMEMBER", target.keys[key], *own[at : at + STEP])
                for key in keys
                for at in range(0, len(own), STEP)
            ] + [("EXISTS", target.keys[key]) for key in probed]
        found: list[list[Any]] = [[] for _ in keys]
        present = set[Key]()
        for target, replies in self._ask(requests).items() if requests else ():
            steps = iter(replies)
            for values in found:
                for _ in range(0, len(parts[target]), STEP):
                    values += next(steps)
            present.update(key for key, exists in zip(probed, steps, strict=True) if exists)
        self._present = present if probed else self._present
        if len(parts) > 1:
            order = np.argsort(np.concatenate(list(parts.values())))
            return [_taken(values, order) for values in found]
        return found

    def write(self, key: Key, rows: Ints, values: Sequence[bytes], fields: Fields | None = None) -> None:
        """An empty value deletes its field."""
        fields = self.ids(rows) if fields is None else fields
        for change, indices in self.split(rows):
            is_all = len(indices) == len(rows)
            names, own = (fields, values) if is_all else (_taken(fields, indices), _taken(values, indices))
            if not all(own):
                gone = [name for name, value in zip(names, own, strict=True) if not value]
                write_in_steps(change, "HDEL", key, gone)
                names = [name for name, value in zip(names, own, strict=True) if value]
                own = list(filter(None, own))
            write_in_steps(change, "HSET", key, in_turn(names, own))

    def write_some(self, key: Key, values: Mapping[int, bytes]) -> None:
        if values:
            self.write(key, rows_of(values), list(values.values()))


def places_of(changes: Sequence[Transaction], users: list[bytes]) -> Ints:
    """The index of each user's transaction, or -1."""
    store = changes[0].store
    places = np.full(len(store.shards), -1)
    places[[change.shard.number for change in changes]] = np.arange(len(changes))
    return places[store.shard_of(users)]


def rows_of(rows: Iterable[int]) -> Ints:
    return np.fromiter(rows, np.int64)


def write_in_steps(change: Transaction, command: str, key: Key, arguments: Fields) -> None:
    """A full Redis takes only short commands."""
    for at in range(0, len(arguments), 2 * STEP):
        change.write(command, change.keys[key], *arguments[at : at + 2 * STEP])


def _taken(values: Fields, indices: Ints) -> list[Any]:
    return list(map(values.__getitem__, indices.tolist()))

"""The facts of each cluster that a reader wants: its posts, authors, dates and topics."""

import numpy as np

from mumd.arrays import Floats, Ints, Keys
from mumd.model.currents.clusters import SLOTS
from mumd.model.currents.index import add
from mumd.model.currents.tables import Arrays, Records, pack, records, unpack
from mumd.model.jit import kernel

_REGISTERS = 256  # of a HyperLogLog: authors are counted to within about 7%, and are not kept
_TOPICS = 6
_LINKED_SHARE = 0.1  # of a story's posts, for a topic to be named
_POWERS = 0.5 ** np.arange(64, dtype=np.float32)


class Ledger:
    def __init__(self) -> None:
        self.table = records(SLOTS, posts=np.int64, started=np.float64, latest=np.float64, listed=np.int64)
        self._registers = np.zeros((SLOTS, _REGISTERS), np.uint8)
        self._topics = np.zeros((SLOTS, _TOPICS), np.int32)
        self._counts = np.zeros((SLOTS, _TOPICS), np.float32)

    def enter(self, slots: Ints, authors: Keys, times: Floats, topics: Ints) -> None:
        """Each post is entered for each of its slots (posts × 2)."""
        posts = (np.require(authors, np.uint64, "CW"), times, topics.astype(np.int64))
        _enter(self.table, self._registers, self._topics, self._counts, slots, *posts)

    def authors(self, slots: Ints) -> Ints:
        registers = self._registers[slots]
        empty = np.count_nonzero(registers == 0, axis=1)
        many = 0.718 * _REGISTERS**2 / _POWERS.take(registers).sum(axis=1)
        few = _REGISTERS * np.log(_REGISTERS / np.maximum(empty, 1))
        counts = np.where((many < 2.5 * _REGISTERS) & (empty > 0), few, many).round().astype(np.int64)
        authors: Ints = np.minimum(counts, self.table["posts"][slots])
        return authors

    def topics(self, slots: Ints) -> list[list[int]]:
        counts = self._counts[slots]
        order = np.argsort(-counts, kind="stable")
        linked = np.count_nonzero(counts > _LINKED_SHARE * counts.sum(axis=1, keepdims=True), axis=1)
        topics = np.take_along_axis(self._topics[slots], order, 1).tolist()
        return [row[:count] for row, count in zip(topics, linked.tolist(), strict=True)]

    def merge(self, slots: Ints, into: Ints) -> None:
        _merge(self.table, self._registers, self._topics, self._counts, slots, into)

    def clear(self, slots: Ints) -> None:
        self.table[slots] = self._registers[slots] = self._topics[slots] = self._counts[slots] = 0

    def save(self) -> Arrays:
        return {key: array for named in self._tables.items() for key, array in pack(*named).items()}

    def restore(self, arrays: Arrays) -> None:
        for name, table in self._tables.items():
            unpack(name, table, arrays)

    @property
    def _tables(self) -> Arrays:
        return {"ledger": self.table, "authors": self._registers, "topics": self._topics, "in": self._counts}


@kernel
def _extend(table: Records, slot: int, posts: int, started: float, latest: float) -> None:
    entry = table[slot]
    if not entry["posts"]:
        entry["started"] = entry["latest"] = np.nan
    entry["posts"] += posts
    entry["started"], entry["latest"] = np.fmin(entry["started"], started), np.fmax(entry["latest"], latest)


@kernel
def _enter(
    table: Records,
    registers: Ints,
    topics: Ints,
    counts: Floats,
    slots: Ints,
    authors: Keys,
    times: Floats,
    strongest: Ints,
) -> None:
    for post in range(len(slots)):
        bits, rank = authors[post] >> np.uint64(8) | np.uint64(1 << 50), 1
        while not bits & np.uint64(1):
            bits, rank = bits >> np.uint64(1), rank + 1
        for side in range(2):
            slot, register = slots[post, side], authors[post] % np.uint64(_REGISTERS)
            if slot >= 0:
                _extend(table, slot, np.int64(1), times[post], times[post])
                registers[slot, register] = max(registers[slot, register], rank)
                if strongest[post] >= 0:
                    listed = table[slot]["listed"]
                    table[slot]["listed"] = add(topics, counts, slot, listed, strongest[post], 1.0)


@kernel
def _merge(table: Records, registers: Ints, topics: Ints, counts: Floats, slots: Ints, into: Ints) -> None:
    for pair in range(len(slots)):
        slot, heir = slots[pair], into[pair]
        _extend(table, heir, table[slot]["posts"], table[slot]["started"], table[slot]["latest"])
        for register in range(_REGISTERS):
            registers[heir, register] = max(registers[heir, register], registers[slot, register])
        for place in range(table[slot]["listed"]):
            topic, count = np.int64(topics[slot, place]), np.float64(counts[slot, place])
            table[heir]["listed"] = add(topics, counts, heir, table[heir]["listed"], topic, count)

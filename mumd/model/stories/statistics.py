"""The facts of each cluster that a reader wants: its posts, authors, dates and topics."""

import numpy as np

from mumd.arrays import Floats, Ints, Keys
from mumd.model.jit import kernel
from mumd.model.record_arrays import Arrays, Records, pack, records, unpack
from mumd.model.stories.clusters import SLOTS
from mumd.model.stories.inverted_index import WIDTH, tally

_REGISTERS = 256  # of a HyperLogLog: authors are counted to within about 7%, and are not kept
_LINKED_SHARE = 0.1  # of a story's posts, for a topic to be named
_POWERS = 0.5 ** np.arange(64, dtype=np.float32)


class StoryStatistics:
    def __init__(self) -> None:
        self.table = records(
            SLOTS,
            posts=np.int64,
            started=np.float64,
            latest=np.float64,
            keys=(np.int32, WIDTH),  # its commonest topics
            counts=(np.float32, WIDTH),
            listed=np.int64,
        )
        self.registers = np.zeros((SLOTS, _REGISTERS), np.uint8)

    def enter(self, slots: Ints, authors: Keys, times: Floats, topics: Ints) -> None:
        """Each post is entered for each of its slots (posts × 2)."""
        _enter(self.table, self.registers, slots, authors.copy(), times, topics.astype(np.int64))

    def authors(self, slots: Ints) -> Ints:
        registers = self.registers[slots]
        empty = np.count_nonzero(registers == 0, axis=1)
        many = 0.718 * _REGISTERS**2 / _POWERS.take(registers).sum(axis=1)
        few = _REGISTERS * np.log(_REGISTERS / np.maximum(empty, 1))
        counts = np.where((many < 2.5 * _REGISTERS) & (empty > 0), few, many).astype(np.int64)
        authors: Ints = np.minimum(counts, self.table["posts"][slots])
        return authors

    def topics(self, slots: Ints) -> list[list[int]]:
        counts = self.table["counts"][slots]
        order = np.argsort(-counts, kind="stable")
        linked = np.count_nonzero(counts > _LINKED_SHARE * self.table["posts"][slots, None], axis=1)
        topics = np.take_along_axis(self.table["keys"][slots], order, 1).tolist()
        return [row[:count] for row, count in zip(topics, linked.tolist(), strict=True)]

    def merge(self, slots: Ints, into: Ints) -> None:
        _merge(self.table, self.registers, slots, into)

    def save(self) -> Arrays:
        return pack("ledger", self.table) | pack("authors", self.registers)

    def restore(self, arrays: Arrays) -> None:
        unpack("ledger", self.table, arrays)
        unpack("authors", self.registers, arrays)


@kernel
def _extend(table: Records, slot: int, posts: np.int64, started: float, latest: float) -> None:
    entry = table[slot]
    if not entry["posts"]:
        entry["started"] = entry["latest"] = np.nan
    entry["posts"] += posts
    entry["started"], entry["latest"] = np.fmin(entry["started"], started), np.fmax(entry["latest"], latest)


@kernel
def _enter(
    table: Records, registers: Ints, slots: Ints, authors: Keys, times: Floats, strongest: Ints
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
                    tally(table[slot], strongest[post], 1.0)


@kernel
def _merge(table: Records, registers: Ints, slots: Ints, into: Ints) -> None:
    for pair in range(len(slots)):
        slot, heir = slots[pair], into[pair]
        _extend(table, heir, table[slot]["posts"], table[slot]["started"], table[slot]["latest"])
        for register in range(_REGISTERS):
            registers[heir, register] = max(registers[heir, register], registers[slot, register])
        for place in range(table[slot]["listed"]):
            tally(table[heir], np.int64(table[slot]["keys"][place]), np.float64(table[slot]["counts"][place]))

"""64-bit keys for words, posts and users, and a table that numbers them.

Keys are stored in Redis, so these hashes are part of the state's format.
"""

import numpy as np
import polars as pl

from mumd.arrays import Bytes, Ints, Keys, bounds_of
from mumd.model.jit import kernel

NO_KEY = np.uint64(0)
_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_LONGEST_NUMBER = 19  # digits that always fit in 64 bits


def utf8_of(strings: pl.Series) -> tuple[Bytes, Ints]:
    """All the strings' bytes end to end, and their bounds. A null is empty."""
    strings = strings.fill_null("") if strings.has_nulls() else strings
    joined = strings.str.join("").cast(pl.Binary).item()
    return np.frombuffer(joined, np.uint8), bounds_of(strings.str.len_bytes().to_numpy())


def keys_of(strings: pl.Series) -> Keys:
    """A key for each string; NO_KEY for a null or empty one. Two decimal numbers never collide."""
    data, bounds = utf8_of(strings)
    keys = np.empty(len(strings), np.uint64)
    _hash_strings(data, bounds, keys)
    return keys


@kernel
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: one to one, and every bit of the result depends on every bit given."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _hash_strings(data: Bytes, bounds: Ints, keys: Keys) -> None:
    for row in range(len(keys)):
        start, end = bounds[row], bounds[row + 1]
        if start == end:
            keys[row] = NO_KEY
            continue
        hashed, number = _FNV_START, np.uint64(0)
        is_number = end - start <= _LONGEST_NUMBER and data[start] != 48
        for at in range(start, end):
            hashed = (hashed ^ np.uint64(data[at])) * _FNV_PRIME
            number = number * np.uint64(10) + np.uint64(data[at] - 48)
            is_number &= 48 <= data[at] <= 57
        keys[row] = mix(number if is_number else hashed)


class KeyTable:
    """Numbers distinct keys from 0, in the order of their first arrival."""

    def __init__(self, expected: int = 1024) -> None:
        self._keys = np.empty(1 << expected.bit_length(), np.uint64)
        self._slots = np.zeros(2 * len(self._keys), np.int32)  # a key's number plus one; half stay free
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Keys:
        return self._keys[: self._size]

    def find(self, keys: Keys) -> Ints:
        """Each key's number, or -1."""
        return self._number(keys, adding=False)

    def add(self, keys: Keys) -> Ints:
        """Each key's number, new or old."""
        return self._number(keys, adding=True)

    def _number(self, keys: Keys, adding: bool) -> Ints:
        keys = np.require(keys, np.uint64, ["C", "W"])  # one array type, so one compilation
        numbers = np.empty(len(keys), np.int32)
        done = 0
        while True:
            count, self._size = _probe(
                self._slots, self._keys, self._size, keys[done:], numbers[done:], adding
            )
            done += count
            if done == len(keys):
                return numbers
            self._grow()

    def _grow(self) -> None:
        old = self._keys
        self._keys = np.empty(2 * len(old), np.uint64)
        self._slots = np.zeros(4 * len(old), np.int32)
        self._size = 0
        self.add(old)


@kernel
def _probe(slots: Ints, stored: Keys, size: int, keys: Keys, numbers: Ints, adding: bool) -> tuple[int, int]:
    """Stops early when the table is full. Returns the keys done and the table's size."""
    mask = np.uint64(len(slots) - 1)
    for index in range(len(keys)):
        key = keys[index]
        slot = key & mask
        while slots[slot] and stored[np.uint32(slots[slot] - 1)] != key:
            slot = (slot + np.uint64(1)) & mask
        if adding and not slots[slot]:
            if size == len(stored):
                return index, size
            stored[size] = key
            size += 1
            slots[slot] = size
        numbers[index] = slots[slot] - 1
    return len(keys), size


def first_arrivals(numbers: Ints, known: int) -> Ints:
    """Where each new key first stands, given its numbers from a table that held `known` keys."""
    new = np.flatnonzero(numbers >= known)
    highest = np.maximum.accumulate(numbers[new])
    return new[np.diff(highest, prepend=known - 1) > 0]


def distinct(keys: Keys) -> tuple[Ints, Ints]:
    """Where each distinct key first stands, and each key's rank among those. Needs no sort."""
    numbers = KeyTable(len(keys)).add(keys)
    return first_arrivals(numbers, 0), numbers

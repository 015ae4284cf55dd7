"""Counts how often a key came lately, in constant memory: a key takes its place from any other."""

import numpy as np

from mumd.arrays import Ints, Keys
from mumd.model.jit import kernel

_COUNT = np.uint32(0xFFF)  # the low bits of a cell; the rest tell its key from others


def repeats_table() -> Ints:
    return np.zeros(1 << 15, np.uint32)


def count_repeats(table: Ints, keys: Keys) -> Ints:
    """How often each key came before."""
    counts = np.empty(len(keys), np.int64)
    _count_all(table, keys.copy(), counts)
    return counts


def halve(table: Ints) -> None:
    counts = table & _COUNT
    table[:] = (table - counts + (counts >> 1)) * (counts > 1)


def keys_in(table: Ints) -> int:
    return int(np.count_nonzero(table))


@kernel
def repeats(table: Ints, key: np.uint64, adding: bool | np.bool_) -> int:
    at, tag = key & np.uint64(len(table) - 1), np.uint32(key >> np.uint64(44) << np.uint64(12))
    count = int(table[at] & _COUNT) if table[at] | _COUNT == tag | _COUNT else 0
    if adding:
        table[at] = tag + count + (count < _COUNT)
    return count


@kernel
def _count_all(table: Ints, keys: Keys, counts: Ints) -> None:
    for row in range(len(keys)):
        counts[row] = repeats(table, keys[row], np.bool_(True))

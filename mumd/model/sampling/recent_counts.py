"""Counts how often a key came lately, in constant memory: a direct-mapped cache of counters."""

import numpy as np

from mumd.arrays import Ints, Keys, Mask
from mumd.model.jit import kernel

_COUNT = np.uint32(0xFFF)  # the low bits of a cell; the rest tell its key from others


class RecentCounts:
    def __init__(self, cells: int = 1 << 15) -> None:
        """`cells` is a power of two. A key is forgotten after about that many others, unless it recurs."""
        self.cells: Ints = np.zeros(cells, np.uint32)

    @property
    def counts(self) -> Ints:
        """Those of all the keys that it holds."""
        return (self.cells[self.cells > 0] & _COUNT).astype(np.int64)

    def add(self, keys: Keys) -> Ints:
        """How often each key came before."""
        counts = np.empty(len(keys), np.int64)
        _count_keys(self.cells, keys.copy(), counts)
        return counts

    def are_new(self, keys: Keys) -> Mask:
        """Adds the keys. Given the fingerprints of texts, this is false for copies."""
        new: Mask = self.add(keys) == 0
        return new

    def halve(self) -> None:
        counts = self.cells & _COUNT
        self.cells[:] = (self.cells - counts + (counts >> 1)) * (counts > 1)


@kernel
def count_key(cells: Ints, key: np.uint64, adding: bool | np.bool_) -> int:
    at, tag = key & np.uint64(len(cells) - 1), np.uint32(key >> np.uint64(44) << np.uint64(12))
    count = int(cells[at] & _COUNT) if cells[at] | _COUNT == tag | _COUNT else 0
    if adding:
        cells[at] = tag + count + (count < _COUNT)
    return count


@kernel
def _count_keys(cells: Ints, keys: Keys, counts: Ints) -> None:
    for row in range(len(keys)):
        counts[row] = count_key(cells, keys[row], np.bool_(True))

"""Names for the kinds of array that mumd passes around."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], kind: np.dtype[Any]) -> NDArray[Any]:
    """It starts on a cache line, so that no row straddles more lines than it must."""
    memory = np.zeros(math.prod(shape) * kind.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start - _CACHE_LINE].view(kind).reshape(shape)


def grown(table: NDArray[Any], rows: int) -> NDArray[Any]:
    """The table if it has that many rows, or else a roomy copy."""
    if rows <= len(table):
        return table
    larger = aligned_zeros((2 * rows,), table.dtype)
    larger[: len(table)] = table
    return larger


def resized(values: NDArray[Any], size: int) -> NDArray[Any]:
    """A longer copy, whose further items are not set."""
    longer = np.empty(size, values.dtype)
    longer[: len(values)] = values
    return longer


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of range(start, start + length) for each pair."""
    ends = np.cumsum(lengths, dtype=np.int64)
    indices = np.arange(ends[-1] if len(ends) else 0)
    indices += np.repeat(starts - (ends - lengths), lengths)
    return indices


def bounds_of(lengths: Ints) -> Ints:
    """Where each run starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds

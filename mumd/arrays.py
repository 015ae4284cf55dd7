"""Names for the kinds of array that mumd passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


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

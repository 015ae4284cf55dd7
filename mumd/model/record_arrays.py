"""Record arrays and mostly empty arrays, to and from the plain numeric arrays of a Part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mumd.arrays import Ints

Records = NDArray[np.void]
Arrays = dict[str, NDArray[Any]]


def records(size: int, **fields: Any) -> Records:
    return np.zeros(size, np.dtype(list(fields.items()), align=True))


def clear(table: NDArray[Any], rows: Ints) -> None:
    """Zeroes whole rows, many times faster than numpy does field by field."""
    table.view(np.uint8).reshape(len(table), -1)[rows] = 0


def pack(name: str, table: NDArray[Any]) -> Arrays:
    """A copy of the table that spends one bit on each zero."""
    if table.dtype.names:
        return {k: v for field in table.dtype.names for k, v in pack(f"{name}.{field}", table[field]).items()}
    used = table != 0
    return {name: table[used], f"{name}.used": np.packbits(used)}


def unpack(name: str, table: NDArray[Any], arrays: Arrays) -> None:
    """Overwrites a table of the shape that was packed."""
    if table.dtype.names:
        for field in table.dtype.names:
            unpack(f"{name}.{field}", table[field], arrays)
        return
    table[...] = 0
    table[np.unpackbits(arrays[f"{name}.used"], count=table.size).reshape(table.shape) > 0] = arrays[name]

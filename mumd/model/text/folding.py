"""The tokeniser's first pass: UTF-8 to code points, with entities decoded and case and forms folded."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mumd.arrays import Bytes, Ints, Mask, resized
from mumd.model.jit import kernel
from mumd.model.text.characters import CHARACTERS, ENTITY_NAMES, ENTITY_POINTS, UNSPACED

Points = NDArray[np.uint32]

PADDING = 8  # spaces after each text, so that the scanner may look ahead without a bounds check
_LONGEST_FOLDING = 18  # U+FDFA
_LONGEST_ENTITY = 8
_MOST_MARKS_SORTED = 8  # keeps a tower of accents from taking quadratic time
_AMPERSAND, _HASH, _SEMICOLON = b"&#;"
# Unsigned indexes spare the hot loop a check for negative ones; sums with them must not turn to floats.
_signed = cast(Callable[[Any], int], np.int64)


def fold(data: Bytes, bounds: Ints) -> tuple[Points, Ints, Mask]:
    """The texts' folded code points, their new bounds, and which have a script without spaces."""
    room = len(data) + len(data) // 8 + PADDING * len(bounds) + 4 * _LONGEST_FOLDING
    points, new_bounds, done = np.empty(room, np.uint32), np.zeros_like(bounds), 0
    missing = np.empty(np.diff(bounds).max(initial=0), np.int32)
    unspaced = np.zeros(len(bounds) - 1, np.bool_)
    tables = (CHARACTERS.fold_starts, CHARACTERS.folds, CHARACTERS.mark_order, CHARACTERS.kinds)
    while True:
        count, unknown = _fold(
            data, bounds[done:], *tables, points, new_bounds[done:], unspaced[done:], missing
        )
        done += count
        if done == len(bounds) - 1:
            return points, new_bounds, unspaced
        if unknown:
            CHARACTERS.learn(missing[:unknown])
        else:
            points = resized(points[: new_bounds[done]], 2 * len(points))


@kernel
def _entity(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The code point of the entity at `start` and where it ends; a bare ampersand is itself."""
    at, name, number, base = start + 1, 0, 0, 0
    if at + 1 < end and data[at] == _HASH:
        base = 16 if data[at + 1] | 32 == 120 else 10
        at += 2 if base == 16 else 1
    last = min(end, at + _LONGEST_ENTITY + 1)
    while at < last and data[at] != _SEMICOLON:
        byte = int(data[at])
        digit = byte - 48 if 48 <= byte <= 57 else (byte | 32) - 87 if 97 <= byte | 32 <= 122 else 99
        if digit >= (base or 36):
            return _AMPERSAND, start + 1
        name, number = name << 8 | byte, number * base + digit
        at += 1
    if at < last and base and 0 < number < 0x110000:
        return number, at + 1
    if at < last and not base:
        for index in range(len(ENTITY_NAMES)):
            if ENTITY_NAMES[index] == name:
                return ENTITY_POINTS[index], at + 1
    return _AMPERSAND, start + 1


@kernel
def _fold(
    data: Bytes,
    bounds: Ints,
    fold_starts: Ints,
    folds: Points,
    mark_order: Bytes,
    kinds: Bytes,
    points: Points,
    new_bounds: Ints,
    unspaced: Mask,
    missing: Ints,
) -> tuple[int, int]:
    """Stops at a text that does not fit in `points`, or that has characters which the tables lack.

    Returns how many texts are done, and how many such characters the next one has put in `missing`.
    """
    one = np.uint64(1)
    out, unknown = np.uint64(new_bounds[0]), 0
    for row in range(len(bounds) - 1):
        at, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        while True:
            if int(out + end - at) + _LONGEST_FOLDING + PADDING > len(points):
                return row, 0
            while at < end and data[at] < 128 and data[at] != _AMPERSAND:
                points[out] = data[at] | (32 * (65 <= data[at] <= 90))
                at += one
                out += one
            if at == end:
                break
            lead, start = _signed(data[at]), _signed(at)
            if lead == _AMPERSAND:
                point, after = _entity(data, start, _signed(end))
            else:
                after = start + 2 + (lead >= 0xE0) + (lead >= 0xF0)
                point = lead & (0x7F >> (after - start))
                for index in range(start + 1, after):
                    point = point << 6 | data[index] & 0x3F
            at = np.uint64(after)
            source = fold_starts[point]
            if not source:
                missing[unknown] = point
                unknown += 1
            while folds[source]:
                part, place = folds[source], _signed(out)
                lowest = max(place - _MOST_MARKS_SORTED, 0)
                while place > lowest and 0 < mark_order[part] < mark_order[points[place - 1]]:
                    points[place] = points[place - 1]
                    place -= 1
                points[place] = part
                unspaced[row] |= kinds[part] == UNSPACED
                out += one
                source += 1
        if unknown:
            return row, unknown
        for _ in range(PADDING):
            points[out] = 32
            out += one
        new_bounds[row + 1] = out
    return len(bounds) - 1, 0

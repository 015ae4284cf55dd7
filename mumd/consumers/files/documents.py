"""Finds the records of JSON that is not one a line: arrays, pretty-printed objects and event streams."""

import re

import numpy as np
from numpy.typing import NDArray

from mumd.consumers import limits
from mumd.consumers.errors import BadInput
from mumd.consumers.files.blocks import NO_OFFSETS, ByteOffsets

_EVENT = re.compile(rb"(?m)^(?:event:[^\n]*\n)?data:[^\n]*\n")
_IDLE = re.compile(rb"(?:(?:(?::|id:|retry:)[^\n]*|\r)?\n)*")
_LONGEST_MEMBER = 2**15  # on average


def _braces(data: bytes) -> tuple[ByteOffsets, ByteOffsets, NDArray[np.bool_], ByteOffsets]:
    """Where the quotes and the braces outside them are, which braces open, and the depth after each."""
    # Blanking the escapes leaves only the quotes that open or close a string.
    codes = np.frombuffer(data.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    braces = np.flatnonzero((codes == ord("{")) | (codes == ord("}")))
    braces = braces[quotes.searchsorted(braces) % 2 == 0]
    opens = codes[braces] == ord("{")
    return quotes, braces, opens, np.cumsum(np.where(opens, 1, -1))


def list_inside(data: bytes) -> tuple[int, int] | None:
    """If `data` is the start of one object: how deep its many members lie, and where the first starts."""
    if re.search(rb"\}\s*\n\s*\{", data[: limits.MIB]):  # JSON Lines, which need no closer look
        return None
    _, braces, opens, depth = _braces(data)
    if depth.min(initial=1) < 1:
        return None
    # The members are the shallowest objects of which there are many.
    many = np.flatnonzero(np.bincount(depth[opens]) > len(data) // _LONGEST_MEMBER)
    if not len(many := many[many > 1]):
        return None
    outer = int(many[0]) - 1
    return outer, int(braces[opens & (depth == outer + 1)][0])


def find_events(data: bytes, breaks: ByteOffsets, last: bool) -> tuple[ByteOffsets, ByteOffsets, int]:
    """Server-sent events, without the comments that keep their connection alive."""
    spans = np.array([match.span() for match in _EVENT.finditer(data)], np.intp).reshape(-1, 2)
    done = _IDLE.match(data, int(spans.max(initial=0)))
    return spans[:, 0], spans[:, 1], done.end() if done else 0


def find_objects(
    data: bytes, breaks: ByteOffsets, last: bool, outer: int = 0
) -> tuple[ByteOffsets, ByteOffsets, int]:
    """Every pair of braces that lies inside `outer` others. What is between them carries nothing."""
    quotes, braces, opens, depth = _braces(data)
    # JSON has no line break inside a string. Past one, or past a brace too many, nothing can be trusted.
    flaws = np.concatenate((breaks[quotes.searchsorted(breaks) % 2 == 1], braces[depth < -outer]))
    sound = braces < flaws.min(initial=len(data))
    starts, ends = braces[sound & opens & (depth == 1)], braces[sound & ~opens & (depth == 0)] + 1
    if len(ends):
        done = len(starts) == len(ends) and not len(flaws) and last
        return starts[: len(ends)], ends, len(data) if done else int(ends[-1])
    if len(flaws) and data[flaws.min() :].strip():
        raise BadInput("has an unmatched quote or brace, so only the records before it were read")
    if len(data) > limits.RECORD_BYTES:
        raise BadInput(
            f"holds one JSON value of over {limits.RECORD_BYTES // limits.MIB} MiB; "
            "save its posts as JSON Lines or as an array"
        )
    return NO_OFFSETS, NO_OFFSETS, len(data) if last and not len(starts) else 0

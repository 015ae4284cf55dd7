"""Finds the records of JSON that is not one a line: arrays, pretty-printed or run-together objects."""

import numpy as np

from mumd.consumers import limits
from mumd.consumers.errors import BadInput
from mumd.consumers.files.blocks import NO_OFFSETS, ByteOffsets


def find_objects(data: bytes, breaks: ByteOffsets, last: bool) -> tuple[ByteOffsets, ByteOffsets, int]:
    """Every outermost pair of braces. The commas and brackets between them carry nothing."""
    # Blanking the escapes leaves only the quotes that open or close a string.
    codes = np.frombuffer(data.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    braces = np.flatnonzero((codes == ord("{")) | (codes == ord("}")))
    braces = braces[quotes.searchsorted(braces) % 2 == 0]
    opens = codes[braces] == ord("{")
    depth = np.cumsum(np.where(opens, 1, -1))
    # JSON has no line break inside a string. Past one, or past a brace too many, nothing can be trusted.
    flaws = np.concatenate((breaks[quotes.searchsorted(breaks) % 2 == 1], braces[depth < 0]))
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

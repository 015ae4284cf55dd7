"""Cuts content into blocks of whole records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mumd.consumers import limits
from mumd.consumers.files.chunks import Chunk
from mumd.records import REJECT_BYTES

ByteOffsets = NDArray[np.intp]
NO_OFFSETS: ByteOffsets = np.empty(0, np.intp)

# Given bytes that start between two records, where their line feeds are, and whether they are the
# input's last: where each whole record starts and ends, and how many bytes are done with.
Finder = Callable[[bytes, ByteOffsets, bool], tuple[ByteOffsets, ByteOffsets, int]]


@dataclass(frozen=True)
class Block:
    """Consecutive blocks hold every byte of the content, also what lies between records."""

    data: memoryview
    starts: ByteOffsets
    ends: ByteOffsets
    offset: int = 0  # of `data` in the content
    line: int = 1  # on which `data` starts
    breaks: ByteOffsets | None = None
    shares: tuple[float, float] = (0.0, 0.0)  # of the input, before and after `data`
    paused: bool = False
    unfinished: bool = False  # its one record ends with the input, and may yet be written on
    oversized: bytes = b""  # the opening of its one record, of which `data` is only the end
    frame: pl.DataFrame | None = None  # its records, if they came from a frame

    def __len__(self) -> int:
        return len(self.starts)

    def record(self, index: int) -> bytes:
        return self.oversized or self.data[self.starts[index] : self.ends[index]].tobytes()

    def records(self) -> Iterator[bytes]:
        """One at a time, so that each is still in the cache when it is parsed."""
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return (self.data[start:end].tobytes() for start, end in spans)

    def joined(self) -> bytes:
        """All the records, with what lies between them."""
        return self.data[self.starts[0] : self.ends[-1]].tobytes()

    def line_of(self, index: int) -> int:
        return self.line + (0 if self.breaks is None else int(self.breaks.searchsorted(self.starts[index])))

    def share_at(self, end: int) -> float:
        before, after = self.shares
        return before + (after - before) * end / max(len(self.data), 1)

    def after(self, offset: int) -> "Block":
        """Without the records that start before this offset in the content."""
        first = int(self.starts.searchsorted(offset - self.offset))
        return self._part(slice(first, None))

    def before(self, offset: int) -> "Block":
        return self._part(slice(int(self.starts.searchsorted(offset - self.offset))))

    def _part(self, records: slice) -> "Block":
        frame = None if self.frame is None else self.frame[records]
        return replace(self, starts=self.starts[records], ends=self.ends[records], frame=frame)


def positions_of(data: bytes, byte: bytes) -> ByteOffsets:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord(byte))


def _line_feeds(data: bytes) -> ByteOffsets:
    """Where they are far apart, `find` leaps between them faster than NumPy looks at every byte."""
    if data.count(b"\n", 0, 50_000) > 100:
        return positions_of(data, b"\n")
    found, at = [], data.find(b"\n")
    while at >= 0:
        found.append(at)
        at = data.find(b"\n", at + 1)
    return np.array(found, np.intp)


def find_lines(data: bytes, breaks: ByteOffsets, last: bool) -> tuple[ByteOffsets, ByteOffsets, int]:
    """Every line that is not empty."""
    if not len(breaks):
        return NO_OFFSETS, NO_OFFSETS, 0
    starts = np.concatenate(([0], breaks[:-1] + 1))
    filled = breaks - starts > (np.frombuffer(data, np.uint8)[starts] == ord("\r"))
    return starts[filled], breaks[filled] + 1, int(breaks[-1]) + 1


class Splitter:
    def __init__(self, find: Finder, preamble: int = 0) -> None:
        """The `preamble` is so many bytes at the start, a header for one, that hold no record."""
        self._find, self._preamble = find, preamble
        self._buffer = b""
        self._oversized = b""
        self._offset, self._line, self._share = 0, 1, 0.0

    def blocks(self, chunks: Iterable[Chunk]) -> Iterator[Block]:
        for chunk in chunks:
            self._buffer += chunk.data
            if self._offset < self._preamble:
                yield self._take(self._preamble, NO_OFFSETS, NO_OFFSETS)
            if self._oversized:
                yield self._skip_oversized()
            yield self._whole_records(chunk)
            if len(self._buffer) > limits.RECORD_BYTES:
                self._oversized = self._buffer[:REJECT_BYTES]
                yield self._take(len(self._buffer), NO_OFFSETS, NO_OFFSETS)
        yield self._whole_records(Chunk(b"", 1.0), last=True)
        if self._oversized or self._buffer.strip():
            yield replace(self._take_record(len(self._buffer)), unfinished=True)

    def _whole_records(self, chunk: Chunk, last: bool = False) -> Block:
        breaks = _line_feeds(self._buffer)
        starts, ends, size = self._find(self._buffer, breaks, last)
        shares, self._share = (self._share, chunk.share), chunk.share
        block = self._take(size, starts, ends, breaks[: breaks.searchsorted(size)])
        return replace(block, shares=shares, paused=chunk.paused, frame=chunk.frame)

    def _skip_oversized(self) -> Block:
        """An oversized record is taken to end with its line."""
        if size := self._buffer.find(b"\n") + 1:
            return self._take_record(size)
        return self._take(len(self._buffer), NO_OFFSETS, NO_OFFSETS)

    def _take_record(self, size: int) -> Block:
        opening, self._oversized = self._oversized, b""
        return replace(self._take(size, np.array([0]), np.array([size])), oversized=opening)

    def _take(
        self, size: int, starts: ByteOffsets, ends: ByteOffsets, breaks: ByteOffsets | None = None
    ) -> Block:
        lines = self._buffer.count(b"\n", 0, size) if breaks is None else len(breaks)
        data, self._buffer = memoryview(self._buffer)[:size], self._buffer[size:]
        block = Block(data, starts, ends, self._offset, self._line, breaks, (self._share, self._share))
        self._offset += size
        self._line += lines
        return block

"""A stream's content as chunks of UTF-8, whatever its compression and encoding."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from mumd.consumers import limits
from mumd.consumers.errors import BadInput
from mumd.consumers.files.compression import DAMAGE, Unpacker
from mumd.consumers.files.pipe import Pipe

CHUNK_BYTES = 4 * limits.MIB  # enough to hide what polars costs a call,
_LONG_LINES, _LONG_LINE = 3, 2000  # but it takes so many times as much where lines have so many bytes
PATIENCE_S = 0.5  # how long a slow pipe may keep posts waiting
MAGIC_BYTES = 6


class Chunk(NamedTuple):
    data: bytes
    share: float  # of the input, up to this chunk's end
    paused: bool = False  # the writer has nothing more for now


def magic_of(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    magic = b""
    while len(magic) < MAGIC_BYTES and (more := stream.read(MAGIC_BYTES - len(magic))):
        magic += more
    stream.seek(0)
    return magic


def unpacked(stream: IO[bytes], size: int, packed_size: int | None = None) -> Iterator[Chunk]:
    """`size` is the stream's length, or 0 if unknown; `packed_size` is what it takes up in a zip."""
    total = 0
    for data, paused in _gathered(Unpacker(stream, magic_of(stream)), stream):
        total += len(data)
        share = min(stream.tell() / size, 1.0) if size else 0.0
        check_expansion(total, stream.tell() if packed_size is None else packed_size * share)
        yield Chunk(data, share, paused)


def check_expansion(size: int, packed_size: float) -> None:
    if size > limits.EXPANSION_GRACE_BYTES + limits.EXPANSION * packed_size:
        raise BadInput(f"expands more than {limits.EXPANSION} times; if it is sound, decompress it first")


def _gathered(unpacker: Unpacker, stream: object) -> Iterator[tuple[bytes, bool]]:
    """Join small reads until a chunk is full, or a pipe has kept us waiting."""
    pieces: list[bytes] = []
    room, patience, paused = CHUNK_BYTES, PATIENCE_S, False
    try:
        while (piece := unpacker.step(room)) is not None:
            pieces.append(piece)
            room -= len(piece)
            if isinstance(stream, Pipe) and unpacker.needs_input:
                patience -= stream.wait(patience)
                paused = patience <= 0
            if paused or not room:
                yield (data := b"".join(pieces)), paused
                pieces, room, patience, paused = [], _room_after(data), PATIENCE_S, False
    except DAMAGE as error:
        yield b"".join(pieces), False
        cause = "cut short" if isinstance(error, EOFError) else f"damaged ({error})"
        raise BadInput(f"is {cause}, so only what lies before that point was read") from None
    yield b"".join(pieces), False


def _room_after(data: bytes) -> int:
    lines = data.count(b"\n", 0, 100 * _LONG_LINE)
    return CHUNK_BYTES * (_LONG_LINES if 0 < lines < 100 else 1)


def as_text(chunks: Iterator[Chunk], encoding: str | None) -> Iterator[Chunk]:
    """In UTF-8, with a line feed at each line's end. Excel for Mac ends lines with a bare return."""
    chunks = _in_utf8(chunks, encoding)
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if not re.match(rb"[^\r\n]*\r+[^\r\n]", first.data):
        return chunks
    return (chunk._replace(data=chunk.data.replace(b"\r", b"\n")) for chunk in chunks)


def _in_utf8(chunks: Iterator[Chunk], encoding: str | None) -> Iterator[Chunk]:
    first = next(chunks)
    while first.paused and len(first.data) < 4:  # too little to show a byte order mark
        first = (more := next(chunks))._replace(data=first.data + more.data)
    detected = json.detect_encoding(first.data)
    encoding = encoding if encoding and detected == "utf-8" else detected
    chunks = itertools.chain([first], chunks)
    if encoding == "utf-8":
        return chunks
    # Bytes that are not UTF-8 pass through, to spoil only their own record.
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    decode = codecs.getincrementaldecoder(encoding)(errors).decode
    return (chunk._replace(data=decode(chunk.data).encode(errors=errors)) for chunk in chunks)

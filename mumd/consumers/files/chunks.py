"""A stream's content as chunks of UTF-8, whatever its compression and encoding."""

import codecs
import gzip
import itertools
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import polars as pl
from backports.zstd import ZstdError
from isal.igzip import IGzipFile
from isal.igzip_lib import IsalError
from xopen import xopen

from mumd.consumers import limits
from mumd.consumers.errors import BadInput
from mumd.consumers.files.pipe import Pipe

CHUNK_BYTES = 4 * limits.MIB  # enough to hide the fixed cost of a call to polars
_LONG_LINE, _LONG_LINE_FACTOR = 2000, 3  # where lines have this many bytes, chunks are this much larger
PIPE_WAIT_S = 0.5  # how long a slow pipe may keep posts waiting
MAGIC_BYTES = 6
# Left to itself, xopen would trust a file's extension, and miss pzstd's leading skippable frame.
_CODECS = {"gz": rb"\x1f\x8b", "bz2": rb"BZh\d", "xz": rb"\xfd7zXZ", "zst": rb"\(\xb5/\xfd|P\*M\x18"}
DAMAGE: Any = (
    EOFError,
    OSError,
    zlib.error,
    IsalError,
    lzma.LZMAError,
    ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Chunk(NamedTuple):
    data: bytes
    share: float  # of the input, up to this chunk's end
    paused: bool = False  # the writer has nothing more for now
    frame: pl.DataFrame | None = None  # the rows of `data`, if they came from a frame


def magic_of(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    magic = b""
    while len(magic) < MAGIC_BYTES and (more := stream.read(MAGIC_BYTES - len(magic))):
        magic += more
    stream.seek(0)
    return magic


def opening_of(stream: IO[bytes]) -> bytes:
    """Enough of the decompressed content to know a tar by."""
    return next(_gathered(stream, tarfile.BLOCKSIZE))[0]


def decompressed(stream: IO[bytes], size: int, packed_size: int | None = None) -> Iterator[Chunk]:
    """`size` is the stream's length, or 0 if unknown; `packed_size` is what it takes up in a zip."""
    total = 0
    for data, paused in _gathered(stream, CHUNK_BYTES):
        total += len(data)
        share = min(stream.tell() / size, 1.0) if size else 0.0
        check_expansion(total, stream.tell() if packed_size is None else packed_size * share)
        yield Chunk(data, share, paused)


def line_chunks(lines: Iterator[bytes], stream: IO[bytes], size: int) -> Iterator[Chunk]:
    """`lines` are decoded from the stream, whose length is `size`, or 0 if unknown."""
    data, total = bytearray(), 0
    try:
        for line in lines:
            data += line
            if len(data) >= CHUNK_BYTES:
                check_expansion(total := total + len(data), stream.tell())
                yield Chunk(bytes(data), stream.tell() / size if size else 0.0)
                data.clear()
    except BadInput:
        yield Chunk(bytes(data), 1.0)
        raise
    yield Chunk(bytes(data), 1.0)


def check_expansion(size: int, packed_size: float) -> None:
    if size > limits.EXPANSION_GRACE_BYTES + limits.EXPANSION * packed_size:
        raise BadInput(f"expands more than {limits.EXPANSION} times; if it is sound, decompress it first")


def _reader(stream: IO[bytes]) -> Callable[[int], bytes]:
    """Reads the decompressed stream. If that is cut short, all that precedes the cut comes first."""
    magic = magic_of(stream)
    codec = next((name for name, sign in _CODECS.items() if re.match(sign, magic)), None)
    if not codec:
        return stream.read
    file: Any = xopen(stream, "rb", threads=0, format=codec)
    file, done = file.detach() if codec == "zst" else file, 0  # its second buffer would hold data back

    def read(size: int) -> bytes:
        nonlocal file, done
        try:
            data: bytes = file.read1(size)
        except EOFError:
            if not isinstance(file, IGzipFile) or isinstance(stream, Pipe):
                raise
            # ISA-L drops what it had decoded in the failing call. zlib is slower, but does not.
            stream.seek(0)
            (file := gzip.GzipFile(fileobj=stream)).seek(done)
            data = file.read1(size)
        done += len(data)
        return data

    return read


def _gathered(stream: IO[bytes], room: int) -> Iterator[tuple[bytes, bool]]:
    """Join small reads until a chunk is full, or a pipe has kept us waiting."""
    read = _reader(stream)
    parts: list[bytes] = []
    wait = PIPE_WAIT_S
    try:
        while part := read(room):
            parts.append(part)
            room -= len(part)
            wait -= stream.wait(wait) if isinstance(stream, Pipe) else 0
            if wait <= 0 or not room:
                yield (data := b"".join(parts)), wait <= 0
                parts, room, wait = [], _room_after(data), PIPE_WAIT_S
    except DAMAGE as error:
        yield b"".join(parts), False
        cause = "cut short" if isinstance(error, EOFError | tarfile.ReadError) else f"damaged ({error})"
        raise BadInput(f"is {cause}, so only what lies before that point was read") from None
    yield b"".join(parts), False


def _room_after(data: bytes) -> int:
    lines = data.count(b"\n", 0, 100 * _LONG_LINE)
    return CHUNK_BYTES * (_LONG_LINE_FACTOR if 0 < lines < 100 else 1)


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

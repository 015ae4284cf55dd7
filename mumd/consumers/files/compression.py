"""Decompresses a stream in large steps.

The libraries' file objects step 8 KiB at a time, and after each step would queue for the GIL behind
the thread that scores.
"""

import bz2
import lzma
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

from backports import zstd
from isal import igzip_lib

_INPUT_BYTES = 2**20
# Public dumps are made with zstd --long=31.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[], Any]] = {
    (b"\x1f\x8b",): lambda: igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP),
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.BZ2Decompressor,
    (b"\xfd7zXZ\x00",): lzma.LZMADecompressor,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda: zstd.ZstdDecompressor(options=_LONG_WINDOW),
}
DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    OSError,
    zlib.error,
    igzip_lib.IsalError,  # type: ignore[assignment]  # isal's stub calls the class an instance
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)


class Unpacker:
    """Reads a stream that is plain, or is any number of compressed members end to end."""

    def __init__(self, stream: IO[bytes], magic: bytes) -> None:
        self._stream = stream
        self._start = next(
            (start for signs, start in _DECOMPRESSORS.items() if magic.startswith(signs)), None
        )
        self._member: Any = None
        self._unused = b""

    @property
    def needs_input(self) -> bool:
        return self._member.needs_input if self._member else not self._unused

    def step(self, size: int) -> bytes | None:
        """Up to `size` bytes for at most one read of the stream, or None at its end."""
        if not self._start:
            return self._stream.read(size) or None
        packed, self._unused = self._stream.read(_INPUT_BYTES) if self.needs_input else self._unused, b""
        ended = not packed and (not self._member or self._member.needs_input)
        if not self._member:
            packed = packed.lstrip(b"\0")  # padding
            if not packed:
                return None if ended else b""
            self._member = self._start()
        data: bytes = self._member.decompress(packed, size)
        if self._member.eof:
            self._member, self._unused = None, self._member.unused_data
        elif ended and not data:
            raise EOFError
        return data

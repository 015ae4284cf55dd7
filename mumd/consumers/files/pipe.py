"""Standard input and named pipes, made to look enough like files."""

import io
import os
import select
import tempfile
import time
from typing import Any


class Pipe(io.RawIOBase):
    """Spools what it reads, so that it can seek, until told that nobody will go back.

    It reads the descriptor itself: a thread that is blocked inside `sys.stdin` holds a lock which
    the interpreter needs in order to exit.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._spool = tempfile.SpooledTemporaryFile(2**22)  # noqa: SIM115 (closed by `close`)
        self._spooled = self._position = 0
        self._spooling = True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return self.readall()
        if self._position < self._spooled:
            self._spool.seek(self._position)
            data = self._spool.read(size)
        else:
            data = os.read(self._descriptor, size)
            if self._spooling:
                self._spool.seek(self._spooled)
                self._spooled += self._spool.write(data)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        while whence == os.SEEK_END and self.read(2**20):
            pass
        self._position = offset + (0 if whence == os.SEEK_SET else self._position)
        return self._position

    def wait(self, timeout: float) -> float:
        """Wait until there is something to read, and return how long that took."""
        started = time.monotonic()
        if self._position < self._spooled or select.select([self._descriptor], [], [], timeout)[0]:
            return time.monotonic() - started
        return timeout

    def stop_spooling(self) -> None:
        self._spooling = False

    def close(self) -> None:
        self._spool.close()
        super().close()

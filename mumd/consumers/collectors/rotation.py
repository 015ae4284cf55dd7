"""Writes messages to files of JSON Lines, starting a new one now and then."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO


class RotatingFiles:
    """A file is never reopened, so a line torn by a crash stays the last of its file."""

    def __init__(self, folder: Path, prefix: str, seconds: float, size: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._prefix, self._seconds, self._size = folder, prefix, seconds, size
        self._file: IO[bytes] | None = None
        self._opened = 0.0

    def write(self, messages: Sequence[bytes]) -> None:
        """They are on disk when this returns, so the cursor may pass them."""
        file = self._current()
        # In JSON a raw line break can only be spacing.
        file.writelines(message.replace(b"\n", b" ") + b"\n" for message in messages)
        file.flush()
        os.fsync(file.fileno())

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _current(self) -> IO[bytes]:
        if (
            not self._file
            or self._file.tell() >= self._size
            or time.monotonic() - self._opened >= self._seconds
        ):
            self.close()
            name = f"{self._prefix}-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.jsonl"
            self._file, self._opened = (self._folder / name).open("xb"), time.monotonic()
        return self._file

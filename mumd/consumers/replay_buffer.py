"""Lets the loop start over on input that can be read only once: a pipe, or a live service."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator

from mumd.consumers.source import Positions
from mumd.errors import MumdError
from mumd.records import Batch

# Committed batches are kept too, since a Redis failover can lose its last few seconds of writes.
_MOST_POSTS, _MOST_BATCHES = 100_000, 1000
_LEAST_BATCHES = 16  # far more than the loop reads ahead of its commits


class PositionNotKept(MumdError):
    """The stored position is none of those in the buffer."""


class ReplayBuffer:
    """Keeps the latest batches, and yields again those that follow the stored position."""

    def __init__(self, read: Callable[[Positions], Iterator[Batch]]) -> None:
        self._fresh = read(lambda prefix: self._positions(prefix))
        self._kept: deque[Batch] = deque()
        self._dropped = self._kept_posts = 0
        self._failure: MumdError | None = None
        self._reading = threading.Lock()  # an abandoned generator may still be waiting on the input
        self._lock = threading.Lock()

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        self._positions = positions
        number = self._first_unstored(positions)
        while (batch := self._batch(number)) is not None:
            number += bool(batch.offsets)
            yield batch

    def _first_unstored(self, positions: Positions) -> int:
        with self._lock:
            updates, dropped = [batch.offsets[0] for batch in self._kept], self._dropped
        stored = {key: positions(key).get(key) for key in {update.key for update in updates}}
        if stored.items() - {(key, position) for key, *ends in updates for position in ends}:
            raise PositionNotKept(
                "The stored position of this input has moved: another process reads it too, or Redis lost "
                "writes. Let one process read it again; no post is counted twice."
            )
        unstored = [number for number, update in enumerate(updates) if stored[update.key] == update.before]
        return dropped + min(unstored, default=len(updates))

    def _batch(self, number: int) -> Batch | None:
        if (batch := self._kept_as(number)) is not None:
            return batch
        with self._reading:
            return self._kept_as(number) or self._read()

    def _kept_as(self, number: int) -> Batch | None:
        with self._lock:
            place = max(number - self._dropped, 0)
            return self._kept[place] if place < len(self._kept) else None

    def _read(self) -> Batch | None:
        # A generator that has raised looks finished, which would pass for the input's end.
        if self._failure:
            raise MumdError(str(self._failure))
        try:
            batch = next(self._fresh, None)
        except MumdError as error:
            self._failure = error
            raise
        if batch and batch.offsets:
            with self._lock:
                self._kept.append(batch)
                self._kept_posts += len(batch.posts)
                while len(self._kept) > (_LEAST_BATCHES if self._kept_posts > _MOST_POSTS else _MOST_BATCHES):
                    self._kept_posts -= len(self._kept.popleft().posts)
                    self._dropped += 1
        return batch

"""Lets the loop start over on input that can be read only once: a pipe, or a live service."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence

from mumd.consumers.source import Batch, Positions
from mumd.errors import MumdError
from mumd.records import OffsetUpdate

# Both far more than the loop reads ahead. They bound the memory of a reader that never commits.
_KEPT_POSTS = 200_000
_KEPT_BATCHES = 16


class ReplayBuffer:
    """Keeps each batch until it is known to be stored, and yields again those that are not."""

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

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        with self._lock:
            stored = [count for count, batch in enumerate(self._kept, 1) if batch.offsets[0] in offsets]
            for _ in range(max(stored, default=0)):
                self._drop_oldest()

    def _first_unstored(self, positions: Positions) -> int:
        with self._lock:
            offsets, dropped = [batch.offsets[0] for batch in self._kept], self._dropped
        stored = {key: positions(key).get(key) for key in {update.key for update in offsets}}
        unstored = [number for number, update in enumerate(offsets) if stored[update.key] == update.before]
        if offsets and not unstored and stored[offsets[-1].key] != offsets[-1].after:
            raise MumdError(
                "Another process moved the position of this input; only one may read it at a time."
            )
        return dropped + min(unstored, default=len(offsets))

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
                while self._kept_posts > _KEPT_POSTS and len(self._kept) > _KEPT_BATCHES:
                    self._drop_oldest()
                self._kept.append(batch)
                self._kept_posts += len(batch.posts)
        return batch

    def _drop_oldest(self) -> None:
        self._kept_posts -= len(self._kept.popleft().posts)
        self._dropped += 1

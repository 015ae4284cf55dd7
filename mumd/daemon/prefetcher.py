"""Reads and tokenises batches on a thread of their own, ahead of the scoring."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from mumd.arrays import Ints
from mumd.model.clock import possible_times
from mumd.model.model import Texts
from mumd.model.text.tokeniser import tokenise
from mumd.records import Batch
from mumd.state.profiles.identity import identified

IDLE_SECONDS = 0.25
_AHEAD = 1  # batches; more cost memory and gained nothing


@dataclass(frozen=True)
class Tokenised:
    """The same posts twice: as columns for the commit, and as arrays for the model."""

    posts: pl.DataFrame
    texts: Texts

    @classmethod
    def of(cls, posts: pl.DataFrame) -> Self:
        """`posts` has its times in seconds."""
        tokens, posts = tokenise(posts["text"]), identified(posts)
        posts = posts.hstack(
            [pl.Series("print", tokens.fingerprints), pl.Series("wordless", tokens.lengths == 0)]
        )
        return cls(
            posts, Texts(tokens, *(posts[name].to_numpy(writable=True) for name in ("author", "time")))
        )

    def __len__(self) -> int:
        return len(self.posts)

    def __getitem__(self, rows: slice | Ints) -> "Tokenised":
        return Tokenised(self.posts[rows], self.texts[rows])


Prefetched = tuple[Batch, Tokenised | None]  # None if the batch has no posts


def _tokenised(batch: Batch) -> Tokenised:
    milliseconds = batch.posts["time"].to_physical().to_numpy()
    seconds = pl.Series("time", possible_times(milliseconds.astype(np.float64) / 1000))
    return Tokenised.of(pl.DataFrame(batch.posts.to_dict() | {"time": seconds}))


class Prefetcher:
    """Yields each batch with its tokens, and None whenever the source is quiet.

    A fault in the source ends the iteration like the end of the input, and is left in `fault`, so that
    the loop first commits what came before it.
    """

    def __init__(self, batches: Generator[Batch, None, None], stop: threading.Event, live: bool) -> None:
        self.fault: BaseException | None = None
        self._batches, self._stop, self._live = batches, stop, live
        self._queue: queue.Queue[Prefetched | None] = queue.Queue(_AHEAD)
        self._abandoned = False
        self._thread = threading.Thread(target=self._read_ahead, name="reader", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned = True
        # A live source is read again after a reload, so wait for it. A read from a pipe may never return.
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self._queue.get_nowait()
            self._thread.join(0.01 if self._live else IDLE_SECONDS)
            if not self._live and self._queue.empty():
                return

    def _read_ahead(self) -> None:
        try:
            with closing(self._batches):
                for batch in self._batches:
                    if self._abandoned:
                        break
                    self._queue.put((batch, _tokenised(batch) if len(batch.posts) else None))
                    if self._stop.is_set():
                        break
        except BaseException as fault:
            self.fault = fault
        self._queue.put(None)

    def __iter__(self) -> Iterator[Prefetched | None]:
        while True:
            try:
                prefetched = self._queue.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if self._stop.is_set():
                    return
                yield None
            else:
                if prefetched is None:
                    return
                yield prefetched

"""What every source gives the loop."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from mumd.records import OffsetUpdate, Reject

POST_SCHEMA = pl.Schema(
    {
        "id": pl.String(),  # null when the record has none that can be trusted
        "user": pl.String(),  # the author's lasting id: never null or empty
        "handle": pl.String(),  # null unless the record has a name apart from the id
        "time": pl.Datetime("ms", "UTC"),  # null when missing or unreadable
        "text": pl.String(),  # never null
    }
)


@dataclass
class Batch:
    """A stretch of a source. Records read = posts + rejects + skipped; notices are counted apart."""

    posts: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=POST_SCHEMA))
    offsets: Sequence[OffsetUpdate] = ()
    rejects: Sequence[Reject] = ()
    skipped: Counter[str] = field(default_factory=Counter)  # sound posts left out, by reason
    notices: Counter[str] = field(default_factory=Counter)  # by kind
    deleted_posts: Sequence[str] = ()
    deleted_users: Sequence[str] = ()
    progress: float | None = None  # the share of a finite input that lies behind this batch
    lag: int | None = None  # the records that a live source still has ready


# Reads from Redis, at the moment of the call, every position whose key has the given prefix.
Positions = Callable[[str], dict[str, str]]


class Source(Protocol):
    """The loop draws batches on one thread, a few ahead of the commits, which run on another."""

    live: bool  # it never ends, and yields an empty batch at least twice a second when idle

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        """Yield what follows the stored positions, each move starting where the last ended.

        After a refused commit or a lost connection the loop closes the generator and calls this
        again, so nothing yielded may be taken as stored. Raises `Unavailable` for a passing fault
        and `MumdError` for one that the user must mend.
        """

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        """Learn, on the committing thread, that these moves are stored."""

    def close(self) -> None: ...

"""What every source gives the loop."""

from collections.abc import Callable, Generator, Sequence
from typing import Protocol

from mumd.records import POST_SCHEMA, Batch, OffsetUpdate

__all__ = ["POST_SCHEMA", "Batch", "Positions", "Source"]

# Reads from Redis, at the moment of the call, every position whose key has the given prefix.
Positions = Callable[[str], dict[str, str]]


class Source(Protocol):
    """The loop draws batches on one thread, a few ahead of the commits, which run on another."""

    live: bool  # it never ends, and yields an empty batch at least twice a second when idle

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        """Yield what follows the stored positions, each step starting where the last ended.

        After a refused commit or a lost connection the loop closes the generator and calls this
        again, so nothing yielded may be taken as stored. Raises `Unavailable` for a passing fault
        and `MumdError` for one that the user must mend.
        """

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        """Learn, on the committing thread, that these steps are stored."""

    def close(self) -> None: ...

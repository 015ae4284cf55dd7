"""Passes counted posts on to sinks."""

from typing import Protocol

import polars as pl


class Sink(Protocol):
    """`send` and `erase` return once the data is safe, and raise `Unavailable` if it is not."""

    name: str

    @property
    def position(self) -> int:
        """How much it holds. Always 0 for a sink that cannot take anything back."""

    def rewind(self, position: int) -> None: ...

    def send(self, posts: pl.DataFrame) -> None: ...

    def erase(self, users: list[str]) -> None: ...

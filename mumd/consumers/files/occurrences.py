"""Tells apart the equal rows of a file, where no id does."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_CONTENT = pl.struct("user", "time", pl.col("text").str.replace_all("\r", "", literal=True)).hash()
_UNIDENTIFIED = pl.col("id").is_null() | pl.col("numbered")


class HashCounter:
    """Keeps 8 bytes for each hash, in sorted runs that at least double in length."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    def add(self, hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
        """For each hash, how many equal ones came before it."""
        order = np.argsort(hashes, kind="stable")
        run = hashes[order]
        before = np.arange(len(run)) - run.searchsorted(run)
        for older in self._runs:
            first = older.searchsorted(run)
            found = np.flatnonzero(older[first.clip(max=len(older) - 1)] == run)
            before[found] += older.searchsorted(run[found], "right") - first[found]
        while self._runs and len(self._runs[-1]) < 2 * len(run):
            run = np.concatenate((self._runs.pop(), run))
            run.sort(kind="stable")
        self._runs += [run] * bool(len(run))
        counts = np.empty_like(before)
        counts[order] = before
        return counts


class Occurrences:
    def __init__(self) -> None:
        self._contents, self._numbered = HashCounter(), HashCounter()
        self.used = False

    def of(self, rows: pl.DataFrame) -> pl.Series:
        """How many equal rows came before each. Null for a row that its id identifies."""
        counts = pl.Series(dtype=pl.Int64).clear(len(rows))
        places = rows.select(_UNIDENTIFIED).to_series().arg_true()
        if places.is_empty():
            return counts
        self.used = True
        rows = rows.select("id", "user", "time", "text")[places].select(_CONTENT.alias("hash"), "id")
        hashes, fresh = rows["hash"].to_numpy(), np.ones(len(rows), np.bool_)
        # A row that also repeats its number is the first of its like, saved again.
        numbered = rows["id"].is_not_null().to_numpy()
        fresh[numbered] = self._numbered.add(rows.filter(numbered).hash_rows().to_numpy()) == 0
        earlier = np.zeros(len(rows), np.int64)
        earlier[fresh] = self._contents.add(hashes[fresh])
        return counts.scatter(places, earlier)

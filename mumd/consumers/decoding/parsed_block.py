"""Checks and filters what a reader found, and hands it out as batches."""

import bisect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

import numpy as np
import polars as pl

from mumd.consumers import limits
from mumd.consumers.decoding.filters import filters_of
from mumd.consumers.decoding.ids import MISSING, PLACEHOLDER, clean_ids
from mumd.consumers.decoding.parsed_records import ParsedRecords
from mumd.consumers.decoding.times import TimeReader
from mumd.consumers.errors import BadRecord
from mumd.consumers.files.blocks import Block, ByteOffsets
from mumd.consumers.formats.base import Notice
from mumd.records import (
    OPTIONAL_SCHEMA,
    POST_SCHEMA,
    REJECT_BYTES,
    AccountChange,
    Batch,
    Deletion,
    HandleChange,
    Reject,
)
from mumd.settings.inputs import InputSettings

_T = TypeVar("_T")
COLUMNS = (*POST_SCHEMA, *OPTIONAL_SCHEMA)
_PRESENT = {
    "deleted": ~pl.any_horizontal(pl.col("user", "text").str.contains(PLACEHOLDER)),
    "not_public": ~pl.col("private").fill_null(False),
}
_BYTES_A_POST = 8192  # a longer text counts as several posts towards a batch, which bounds its memory
_WEIGHT = 1 + pl.col("text").str.len_bytes().fill_null(0) // _BYTES_A_POST
_LONGEST_NAME = pl.max_horizontal(pl.col("id", "user", "handle").str.len_bytes())
_HANDLE = pl.col("handle").str.strip_chars().str.strip_prefix("@").replace(MISSING, None)
_OWN_HANDLE = pl.when(pl.col("handle") != pl.col("user"), ~pl.col("handle").str.contains(PLACEHOLDER)).then(
    "handle"
)
# What a post must satisfy, by the fault it has otherwise.
_CHECKS = {
    ("no_text", "has no text"): pl.col("text").is_not_null(),
    ("ruined_id", "has an author id that a spreadsheet rounded, and no handle; export ids as text"): (
        pl.col("user").is_not_null() | ~pl.col("ruined")
    ),
    ("no_author", "names no author; give one with --user"): pl.col("user").is_not_null(),
    ("too_large", f"has a text of over {limits.TEXT_BYTES // 1024} KiB"): (
        pl.col("text").str.len_bytes() <= limits.TEXT_BYTES
    ),
    ("too_large", f"has an id or handle of over {limits.NAME_BYTES} bytes; see --field"): _LONGEST_NAME
    <= limits.NAME_BYTES,
}


class ParsedBlock:
    """The posts, rejects and counts of one block, to be sliced by record."""

    def __init__(
        self,
        block: Block,
        parsed: ParsedRecords,
        settings: InputSettings,
        times: TimeReader,
        columns: Sequence[str],
        occurrences: Callable[[pl.DataFrame], pl.Series] | None = None,
    ) -> None:
        self._block, self._parsed = block, parsed
        rows = parsed.rows()
        read, unsure = times.read(rows["time"])
        # The record and the spelling of the first date that could be either of two.
        self.unsure_date = None if unsure is None else (rows["record"][unsure], rows["time"][unsure])
        rows = _named(rows, read, settings)
        sizes = rows.select(_WEIGHT).to_series().to_numpy()
        self.weights: ByteOffsets = (
            np.bincount(rows["record"].to_numpy(), sizes, len(block)).astype(np.intp).clip(1)
        )
        rows, failed = _filtered(rows, _CHECKS)
        for fault, indices in failed.items():
            parsed.faults += [(index, BadRecord(*fault)) for index in indices]
        self.has_languages = rows["lang"].null_count() < len(rows)
        rows = rows.with_columns(rows["occurrence"].fill_null(occurrences(rows))) if occurrences else rows
        rows, skipped = _filtered(rows, _PRESENT | filters_of(settings))
        parsed.skipped.update(skipped)
        parsed.faults.sort(key=itemgetter(0))
        self._posts = pl.DataFrame([rows[name] for name in columns])
        self._records = rows["record"].to_numpy()
        self._changes = _dated(sorted(parsed.changes, key=itemgetter(0)), times)

    @property
    def usable(self) -> bool:
        return bool(len(self._posts) or self._parsed.skipped or self._parsed.notices)

    @property
    def faults(self) -> list[tuple[int, BadRecord]]:
        return self._parsed.faults

    def left_out(self) -> set[int]:
        """The records with a skipped post and no other."""
        return set().union(*self._parsed.skipped.values()) - set(self._records.tolist())

    def batch(self, start: int, stop: int, source: str, line_of: Callable[[int], int]) -> Batch:
        first, last = self._records.searchsorted((start, stop)).tolist()
        changes = [
            change._replace(row=int(self._records.searchsorted(index)) - first)
            if isinstance(change, AccountChange)
            else change
            for index, change in _between(self._changes, start, stop)
        ]
        return Batch(
            posts=self._posts.slice(first, last - first),
            rejects=[
                Reject(
                    fault.reason,
                    source,
                    line_of(index),
                    fault.detail,
                    self._block.record(index)[:REJECT_BYTES],
                )
                for index, fault in _between(self.faults, start, stop)
            ],
            skipped=_counted(self._parsed.skipped, start, stop),
            notices=_counted(self._parsed.notices, start, stop),
            changes=changes,
        )


def _dated(
    notices: list[tuple[int, Notice]], times: TimeReader
) -> list[tuple[int, Deletion | AccountChange | HandleChange]]:
    spellings = [notice.time for _, notice in notices]
    read = (
        times.read(pl.Series(spellings, dtype=pl.String))[0].to_list()
        if any(spellings)
        else [None] * len(notices)
    )
    return [
        (
            index,
            change._replace(time=time.timestamp()) if time and not isinstance(change, Deletion) else change,
        )
        for (index, notice), time in zip(notices, read, strict=True)
        if (change := notice.change)
    ]


def _named(rows: pl.DataFrame, times: pl.Series, settings: InputSettings) -> pl.DataFrame:
    """With clean ids. The handle stands in for an author's id that is missing or rounded."""
    ids, _ = clean_ids(rows["id"])
    users, ruined = clean_ids(rows["user"])
    given = pl.when(~pl.col("ruined")).then(pl.lit(settings.user, pl.String))
    named = pl.DataFrame({**rows.to_dict(), "id": ids, "user": users, "ruined": ruined, "time": times}).lazy()
    return (
        named.with_columns(_HANDLE)
        .with_columns(pl.coalesce("user", "handle", given))
        .with_columns(_OWN_HANDLE)
        .collect()
    )


def _filtered(rows: pl.DataFrame, tests: Mapping[_T, pl.Expr]) -> tuple[pl.DataFrame, dict[_T, list[int]]]:
    """The rows that pass every test, and the records of the others by the first that they fail."""
    if not tests:
        return rows, {}
    results = rows.select(test.fill_null(False).alias(str(n)) for n, test in enumerate(tests.values()))
    records, kept, failed = rows["record"].to_numpy(), np.ones(len(rows), np.bool_), {}
    for name, passed in zip(tests, results, strict=True):
        if not passed.all():
            failed[name] = records[kept & ~passed.to_numpy()].tolist()
            kept &= passed.to_numpy()
    return rows.filter(kept) if failed else rows, {name: at for name, at in failed.items() if at}


def _between(items: list[tuple[int, _T]], start: int, stop: int) -> list[tuple[int, _T]]:
    first, last = (bisect.bisect_left(items, index, key=itemgetter(0)) for index in (start, stop))
    return items[first:last]


def _counted(records: Mapping[str, list[int]], start: int, stop: int) -> Counter[str]:
    spans = {
        name: bisect.bisect_left(at, stop) - bisect.bisect_left(at, start) for name, at in records.items()
    }
    return Counter({name: count for name, count in spans.items() if count})

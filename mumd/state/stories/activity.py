"""Reads the tables as they stand: every shard's pages, with the log that is not yet compacted."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from mumd.state.redis.client import Store
from mumd.state.redis.connection import Command
from mumd.state.redis.keys import Layout
from mumd.state.redis.meta import Meta
from mumd.state.stories.keys import ACTIVITY_LOG
from mumd.state.stories.log import ActivityLog
from mumd.state.stories.tables import Table, unpacked

_PAGES_A_CALL = 32


class ActivityReader:
    """Make one for each question. Its rows are not added up, since callers first follow merges."""

    def __init__(self, store: Store) -> None:
        self.store, self.meta = store, Meta.read(store)
        self._read_log()

    def between(self, table: Table, low: float, high: float) -> pl.DataFrame:
        """The rows whose paging column is from `low` up to, but not including, `high`."""
        stored = self.store.ask_all(lambda keys: [("HKEYS", keys[table.key])])
        pages = {int(page) for (some,) in stored for page in some}
        size, column = table.page_size, pl.col(table.column)
        wanted = [page for page in pages if low < (page + 1) * size and page * size < high]
        if (rows := self._read(table, wanted)) is None:
            return self.between(table, low, high)
        return rows.filter(column >= low, column < high)

    def all(self, table: Table) -> pl.DataFrame:
        return self.between(table, -float("inf"), float("inf"))

    def of(self, table: Table, ids: Iterable[int]) -> pl.DataFrame:
        """The rows of these ids, from a table that is paged by id."""
        wanted = pl.Series(list(ids), dtype=pl.Int64)
        pages = (wanted // table.page_size).unique().to_list()
        if (rows := self._read(table, pages, pl.col("story").is_in(wanted.implode()))) is None:
            return self.of(table, wanted)
        return rows.filter(pl.col("id").is_in(wanted.implode()))

    def _read_log(self) -> None:
        replies = self.store.ask_all(lambda keys: [_compactions(keys), ("LRANGE", keys[ACTIVITY_LOG], 0, -1)])
        self._compactions = [before for before, _ in replies]
        self._log = ActivityLog.of([chunk for _, chunks in replies for chunk in chunks])

    def _read(self, table: Table, pages: list[int], posts: pl.Expr | bool = True) -> pl.DataFrame | None:
        """None if a compaction has meanwhile moved some of the log into the pages.

        `posts` picks those of the log that matter.
        """
        replies = self.store.ask_all(lambda keys: [*_page_reads(keys[table.key], pages), _compactions(keys)])
        if [each[-1] for each in replies] != self._compactions:
            self._read_log()
            return None
        stored = unpacked(page for each in replies for some in each[:-1] for page in some)
        return pl.concat([table.rows(replace(self._log, posts=self._log.posts.filter(posts))), *stored])


def _page_reads(key: str, pages: list[int]) -> list[Command]:
    return [("HMGET", key, *pages[at : at + _PAGES_A_CALL]) for at in range(0, len(pages), _PAGES_A_CALL)]


def _compactions(keys: Layout) -> Command:
    return ("HGET", keys.meta, "activity:compactions")

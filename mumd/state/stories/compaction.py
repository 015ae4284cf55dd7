"""Moves a shard's activity log into its tables, within a transaction."""

from collections.abc import Sequence

import polars as pl

from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.examples import delete_examples
from mumd.state.stories.keys import ACTIVITY_LOG
from mumd.state.stories.log import ActivityLog
from mumd.state.stories.tables import (
    EXAMPLE_RANKS,
    TABLES,
    TOPIC_MINUTES,
    Table,
    minutes_from,
    packed,
    unpacked,
)


def compact(change: Transaction) -> None:
    """What the transaction itself has appended stays in the log. Call it at most once in each."""
    if not (chunks := change.read("LRANGE", change.keys[ACTIVITY_LOG], 0, -1)):
        return
    log, since = ActivityLog.of(chunks), minutes_from(Meta.read(change.store).number("clock"))
    removed = log.posts.filter(pl.col("posts") < 0)["key"].implode()
    for table in TABLES:
        new = table.rows(log)
        if table is TOPIC_MINUTES:
            new = new.filter(pl.col("time") >= since)
        pages = new.select(table.page.unique()).to_series().to_list()
        rows = pl.concat([new, *unpacked(change.read_fields(change.keys[table.key], pages))])
        if table is EXAMPLE_RANKS:
            kept = table.compacted(rows.filter(~pl.col("key").is_in(removed)), since)
            beaten = rows.join(kept, on=["id", "key"], how="anti")
            delete_examples(change, beaten["key"], beaten["id"] < 0)
        else:
            kept = table.compacted(rows, since)
        write_pages(change, table, kept, pages)
    minutes = change.keys[TOPIC_MINUTES.key]
    old = [page for page in change.read("HKEYS", minutes) if int(page) < since // TOPIC_MINUTES.page_size]
    change.write_each("HDEL", minutes, old)
    change.write("LTRIM", change.keys[ACTIVITY_LOG], len(chunks), -1)
    change.add("activity:compactions")
    change.set("activity:logged", 0)


def pages_of(table: Table, rows: pl.DataFrame) -> dict[int, bytes]:
    parts = rows.with_columns(page=table.page).partition_by("page", include_key=False, as_dict=True)
    return {page: packed(part) for (page,), part in parts.items()}


def write_pages(change: Transaction, table: Table, rows: pl.DataFrame, replaced: Sequence[int]) -> None:
    pages = pages_of(table, rows)
    change.write_fields(change.keys[table.key], pages)
    change.write_each("HDEL", change.keys[table.key], [page for page in replaced if page not in pages])

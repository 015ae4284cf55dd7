"""Takes erased users, and history that is no longer kept, out of the tables and the examples."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from mumd.model.hashing import keys_of
from mumd.state.redis.client import STEP, Shard, Store, as_dict
from mumd.state.redis.keys import Key
from mumd.state.redis.transaction import Transaction, transact
from mumd.state.stories import tables
from mumd.state.stories.activity import ActivityReader
from mumd.state.stories.compaction import compact, write_pages
from mumd.state.stories.examples import ExamplePost, decode_example, delete_examples
from mumd.state.stories.keys import EXAMPLE_POSTS, FORMAT_1_STORIES, STORIES, STORY_MERGES, TRENDED_STORIES
from mumd.state.stories.registry import read_merge_chunks, read_survivors
from mumd.state.stories.tables import Table, unpacked

_PAGES_A_STEP = 16


def erase(store: Store, users: Collection[str]) -> None:
    """Call it once the users' posts are no longer counted. It also works on a Redis that is full."""
    if not users:
        return
    users = set(users)
    hashes = pl.lit(pl.Series(keys_of(pl.Series(list(users), dtype=pl.String))))
    is_theirs = {
        tables.EXAMPLE_RANKS: pl.col("author").is_in(hashes.implode()),
        tables.STORY_AUTHORS: pl.col("author").is_in(tables.short_hash(hashes).implode())
        & pl.col("user").is_in(users).fill_null(True),
    }
    for shard in store.shards:
        _step(shard, compact)
        for table, theirs in is_theirs.items():
            _remove(shard, table, theirs, _all_pages(shard, table))
        _drop_examples(shard, lambda example: example.user in users)


def expire(store: Store, before: float) -> None:
    """Drops the timeline and the topics' examples up to that time, and the stories that ended by then."""
    survivors, totals = read_survivors(store), ActivityReader(store).all(tables.STORY_TOTALS)
    whole = pl.col("id").replace(survivors)
    ended = totals.filter(pl.col("last").max().over(whole).is_between(0, before, "left"))["id"].unique()
    ended = ended.append(pl.Series([part for part, id in survivors.items() if id in ended], dtype=pl.Int64))
    is_old, has_ended = (
        pl.col("time").is_between(0, before, closed="left"),
        pl.col("id").is_in(ended.implode()),
    )
    for shard in store.shards:
        _step(shard, compact)
        for table in tables.TABLES:
            pages, size = _all_pages(shard, table), table.page_size
            if isinstance(table, tables.Counts) and table.column == "time":  # whole periods only
                is_over = is_old & (pl.col("time") < before // table.period * table.period)
                _remove(shard, table, is_over, [page for page in pages if 0 <= page * size < before])
            else:
                _remove(shard, table, has_ended, sorted({*pages} & {*(ended // size)}))
        topics = [page for page in _all_pages(shard, tables.EXAMPLE_RANKS) if page < 0]
        _remove(shard, tables.EXAMPLE_RANKS, is_old & (pl.col("id") < 0), topics)
    gone = set(ended)
    for key in (STORIES, FORMAT_1_STORIES, TRENDED_STORIES):
        _delete(store.home, key, ended.to_list())
    for chunk, pairs in read_merge_chunks(store).items():
        if gone.issuperset(pairs.ravel().tolist()) or not totals["id"].is_in(pairs.ravel()).any():
            store.one("LREM", store.keys[STORY_MERGES], 1, chunk)


def _step(shard: Shard, body: Callable[[Transaction], None]) -> None:
    transact(shard.store, lambda changes: body(changes[0]), [shard], when_full=True)


def _all_pages(shard: Shard, table: Table) -> list[int]:
    return sorted(map(int, shard.one("HKEYS", shard.keys[table.key])))


def _remove(shard: Shard, table: Table, unwanted: pl.Expr, pages: Sequence[int]) -> None:
    """Most pages hold no such row, so they are searched without the shard's lock."""
    key = shard.keys[table.key]
    for at in range(0, len(pages), _PAGES_A_STEP):
        stored = unpacked(shard.one("HMGET", key, *pages[at : at + _PAGES_A_STEP]))
        if stored and len(found := pl.concat(stored).filter(unwanted).select(table.page.unique())):

            def rewrite(change: Transaction, some: list[int] = found.to_series().to_list()) -> None:  # noqa: B008
                if current := unpacked(change.read_fields(key, some)):
                    kept, removed = pl.concat(current).remove(unwanted), pl.concat(current).filter(unwanted)
                    write_pages(change, table, kept, some)
                    if table is tables.EXAMPLE_RANKS:
                        delete_examples(change, removed["key"], removed["id"] < 0)

            _step(shard, rewrite)


def _drop_examples(shard: Shard, unwanted: Callable[[ExamplePost], bool]) -> None:
    """After a restore into another number of shards, a text and its rank may be on different ones."""
    pairs = (pair for page in shard.scan(shard.keys[EXAMPLE_POSTS]) for pair in as_dict(page).items())
    _delete(shard, EXAMPLE_POSTS, [field for field, value in pairs if unwanted(decode_example(value))])


def _delete(shard: Shard, key: Key, fields: Sequence[bytes | int]) -> None:
    for at in range(0, len(fields), STEP):
        shard.one("SREM" if key.kind == "set" else "HDEL", shard.keys[key], *fields[at : at + STEP])

"""Held posts: those that wait for a model, the retraining sample, and those forwarded to the learner.

Each is on its author's shard, so that no commit can hold a post after its author's erasure.
"""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints, Mask
from mumd.model.embedding import reservoir
from mumd.model.hashing import distinct
from mumd.state.checkpoint.keys import SAMPLE, WAITING
from mumd.state.profiles.tombstones import erased_among
from mumd.state.redis.client import STEP, Shard, Store, in_turn
from mumd.state.redis.keys import Key
from mumd.state.redis.transaction import Transaction, transact

HELD_SCHEMA = pl.Schema(
    {
        "order": pl.Int64,  # about how many posts were read before this one
        "id": pl.String,
        "user": pl.String,
        "handle": pl.String,
        "time": pl.Float64,  # in seconds; NaN if missing or impossible
        "text": pl.String,
        "native": pl.Boolean,
        "occurrence": pl.Int64,
        "original": pl.String,
        "story": pl.Int64,  # null unless the post waits for a retraining
    }
)
MOST_WAITING = 50_000  # for a retraining; further posts are credited by the words that are known
_FORWARDED_POSTS = 2000  # from one batch, so that many workers do not swamp the learner
_FORWARDED_BATCHES = 100
_FORWARDED_SECONDS = 60

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple).decode


def pack(posts: pl.DataFrame) -> list[bytes]:
    columns = (posts[name].to_list() if name in posts else [None] * len(posts) for name in HELD_SCHEMA)
    return list(map(_encode, zip(*columns, strict=True)))


def unpack(values: Iterable[bytes]) -> pl.DataFrame:
    columns = list(zip(*map(_decode, values), strict=True))
    return pl.DataFrame(dict(zip(HELD_SCHEMA, columns, strict=False)) or None, HELD_SCHEMA)


def _read(store: Store, key: Key) -> pl.DataFrame:
    pages = (page for shard in store.shards for page in shard.scan(shard.keys[key]))
    return unpack({value for page in pages for value in page[1::2]}).sort("order", "user", "text")


def read_waiting(store: Store) -> pl.DataFrame:
    """Oldest first."""
    return _read(store, WAITING)


def read_sample(store: Store) -> pl.DataFrame:
    """Oldest first."""
    return _read(store, SAMPLE)


def count_waiting(store: Store) -> int:
    return sum(count for [count] in store.ask_all(lambda keys: [("HLEN", keys[WAITING])]))


def hold_sample(
    change: Transaction, posts: pl.DataFrame, rows: Ints, may_hold: Callable[[Ints], Mask]
) -> None:
    """The shards share the sample's slots."""
    shards = len(change.store.shards)
    # Copies of a viral post would otherwise push everything else out.
    rows = rows[distinct(posts["print"].to_numpy()[rows])[0]]
    chosen, slots = reservoir.choose(posts["exact"].to_numpy()[rows], change.meta.count("scored") * shards)
    allowed = may_hold(rows[chosen])
    fields = (slots[allowed] // shards).tolist()
    change.write_each("HSET", change.keys[SAMPLE], in_turn(fields, pack(posts[rows[chosen[allowed]]])))


def forward(change: Transaction, posts: pl.DataFrame, rows: Ints, may_hold: Callable[[Ints], Mask]) -> None:
    rows = rows[:: -(-len(rows) * len(change.store.shards) // _FORWARDED_POSTS)]
    change.write("RPUSH", change.keys.forwarded, _encode(pack(posts[rows[may_hold(rows)]])))
    change.write("LTRIM", change.keys.forwarded, -_FORWARDED_BATCHES, -1)
    change.write("EXPIRE", change.keys.forwarded, _FORWARDED_SECONDS)


def take_forwarded(store: Store) -> pl.DataFrame | None:
    replies = store.ask_all(lambda keys: [("LPOP", keys.forwarded, _FORWARDED_BATCHES // 5)])
    rows = [row for [batches] in replies for batch in batches or () for row in _decode(batch)]
    return unpack(rows).sort("order") if rows else None


def repeat_the_erased(change: Transaction, posts: pl.DataFrame) -> Mask:
    """Which posts are retweets of erased users."""
    originals = posts["original"].cast(pl.Binary), posts["text"].str.extract(r"^RT @(\w+)").cast(pl.Binary)
    return among(
        originals, erased_among(change, (name for names in originals for name in names.drop_nulls().unique()))
    )


def among(columns: Iterable[pl.Series], values: set[bytes]) -> Mask:
    wanted = pl.Series(list(values), dtype=pl.Binary).implode()
    found: Mask = np.any(
        [column.cast(pl.Binary).is_in(wanted).fill_null(False).to_numpy() for column in columns], 0
    )
    return found


def drop(shard: Shard, key: Key, reasons_of: Callable[[Transaction, pl.DataFrame], dict[str, Mask]]) -> None:
    """Remove held posts. A waiting one is counted as skipped, for the first reason that it has."""

    def drop_some(changes: list[Transaction]) -> None:
        [change] = changes
        values = change.read_fields(change.keys[key], fields)
        held = {field: value for field, value in zip(fields, values, strict=True) if value}
        left = np.array(list(held), object)
        is_left = np.ones(len(held), np.bool_)
        for reason, mask in reasons_of(change, unpack(held.values())).items():
            change.write_each("HDEL", change.keys[key], left[mask & is_left].tolist())
            change.add(f"skipped:{reason}", int((mask & is_left).sum()) if key is WAITING else 0)
            is_left &= ~mask

    everything = shard.one("HKEYS", shard.keys[key])
    for at in range(0, len(everything), STEP):
        fields = everything[at : at + STEP]
        transact(shard.store, drop_some, [shard], when_full=True)

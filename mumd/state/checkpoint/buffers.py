"""The only post text in Redis, rejects aside: the waiting posts, the retraining sample and lessons."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints, Keys, Mask
from mumd.model.embedding import reservoir
from mumd.model.hashing import NO_KEY, distinct, keys_of
from mumd.state.redis.client import Store, as_dict, in_turn
from mumd.state.redis.transaction import Transaction, Value, transaction

# `order` counts the posts read before this one. `time` is in seconds, and NaN if missing or impossible.
ROW = pl.Schema(
    {
        "order": pl.Int64,
        "id": pl.String,
        "user": pl.String,
        "handle": pl.String,
        "time": pl.Float64,
        "text": pl.String,
    }
)
LESSON_POSTS = 2000  # from one batch; it keeps many workers from swamping the learner
_LESSONS = 100
_LESSON_SECONDS = 60

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[int, str | None, str, str | None, float, str]).decode


def _pack(posts: pl.DataFrame) -> list[bytes]:
    return list(map(_encode, zip(*(posts[name].to_list() for name in ROW), strict=True)))


def unpack(values: Iterable[bytes]) -> pl.DataFrame:
    columns = list(zip(*map(_decode, values), strict=True))
    return pl.DataFrame(dict(zip(ROW, columns, strict=False)) or None, ROW)


def _keys(posts: pl.DataFrame) -> Keys:
    """A post without an id is known by its place in the stream."""
    keys = keys_of(posts["id"])
    return (
        np.where(keys == NO_KEY, keys_of("\0" + posts["order"].cast(pl.String)), keys)
        if NO_KEY in keys
        else keys
    )


def read_all(store: Store, key: str) -> pl.DataFrame:
    """The waiting posts or the sample, oldest first."""
    values = {value for page in store.scan(key) for value in page[1::2]}
    return unpack(values).sort("order")


def read_waiting(store: Store) -> pl.DataFrame:
    return read_all(store, store.keys.waiting)


def read_sample(store: Store) -> pl.DataFrame:
    return read_all(store, store.keys.sample)


def count_waiting(store: Store) -> int:
    return int(store.one("HLEN", store.keys.waiting))


def hold_waiting(change: Transaction, posts: pl.DataFrame) -> None:
    change.write_each("HSET", change.keys.waiting, in_turn(_keys(posts).tolist(), _pack(posts)))


def release_waiting(change: Transaction, posts: pl.DataFrame) -> Mask:
    """Which of these posts were still waiting: any other was scored or erased meanwhile."""
    fields = _keys(posts).tolist()
    change.write_each("HDEL", change.keys.waiting, fields)
    return np.array(
        [value is not None for value in change.read_fields(change.keys.waiting, fields)], np.bool_
    )


def hold_sample(change: Transaction, posts: pl.DataFrame, rows: Ints) -> None:
    # Copies of a viral post would otherwise push everything else out.
    rows = rows[distinct(posts["print"].to_numpy()[rows])[0]]
    chosen, slots = reservoir.choose(_keys(posts)[rows], change.meta.count("scored"))
    change.write_each("HSET", change.keys.sample, in_turn(slots.tolist(), _pack(posts[rows[chosen]])))


def send_lesson(change: Transaction, posts: pl.DataFrame, rows: Ints) -> None:
    lesson = posts[rows[:: -(-len(rows) // LESSON_POSTS)]]
    change.write("RPUSH", change.keys.lessons, _encode(_pack(lesson)))
    change.write("LTRIM", change.keys.lessons, -_LESSONS, -1)
    change.write("EXPIRE", change.keys.lessons, _LESSON_SECONDS)


def take_lessons(store: Store) -> pl.DataFrame | None:
    lessons = store.one("LPOP", store.keys.lessons, _LESSONS // 5)
    return unpack(row for lesson in lessons for row in msgspec.msgpack.decode(lesson)) if lessons else None


take_forwarded = take_lessons


def delete_posts(change: Transaction, ids: Sequence[str]) -> None:
    """Honour deletion notices."""
    keys = keys_of(pl.Series(ids, dtype=pl.String))
    _drop(change, change.keys.waiting, np.unique(keys).tolist(), "id", set(ids), "deleted")
    _drop(change, change.keys.sample, np.unique(reservoir.slots_of(keys)).tolist(), "id", set(ids), "deleted")
    change.write_each("HDEL", change.keys.examples, ids)


def drop_authors(store: Store, key: str, users: set[str]) -> None:
    """Remove these users' posts from the waiting ones or the sample."""
    column = ROW.names().index("user")
    pairs = (pair for page in store.scan(key) for pair in as_dict(page).items())
    if fields := list({field for field, value in pairs if _decode(value)[column] in users}):
        with transaction(store) as change:
            _drop(change, key, fields, "user", users, "forgotten")


def _drop(
    change: Transaction, key: str, fields: Sequence[Value], name: str, among: set[str], reason: str
) -> None:
    """Remove those of the fields that still hold a post whose column `name` is `among` these."""
    column, pairs = ROW.names().index(name), zip(fields, change.read_fields(key, fields), strict=True)
    found = [field for field, value in pairs if value and _decode(value)[column] in among]
    change.write_each("HDEL", key, found)
    if key == change.keys.waiting:
        change.add(f"skipped:{reason}", len(found))

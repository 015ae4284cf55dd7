"""The activity log: a row for each post counted or taken out since a shard's last compaction.

A commit only appends to it, so that its cost does not depend on how many stories and periods it touches.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from mumd.model.record_arrays import Records
from mumd.model.scores import NO_STORY

# A post without a date has a negative time, which rises in the order of arrival.
UNDATED = -(1 << 45)
# `posts` is -1 for a post that is taken out. `user` is its place among the chunk's users, plus one.
POST = np.dtype(
    [
        ("key", "<u8"),
        ("author", "<u8"),
        ("time", "<i8"),
        ("topic", "<i4"),
        ("story", "<i8"),
        ("user", "<u4"),
        ("posts", "i1"),
        ("sampled", "i1"),
    ]
)
# `id` is a story's, or -1 minus a topic's.
OFFER = np.dtype([("id", "<i8"), ("key", "<u8"), ("author", "<u8"), ("time", "<i8"), ("fit", "<f4")])

_decode = msgspec.msgpack.Decoder(tuple[bytes, bytes, list[str]]).decode


def chunk_of(posts: Records, offers: Records, users: list[str]) -> bytes:
    return msgspec.msgpack.encode((posts.tobytes(), offers.tobytes(), users))


@dataclass(frozen=True)
class ActivityLog:
    posts: pl.DataFrame  # POST's columns; `user` is a place in `users`
    offers: pl.DataFrame  # OFFER's: the posts that are offered as examples
    users: pl.Series

    @staticmethod
    def of(chunks: Sequence[bytes]) -> "ActivityLog":
        posts, offers, users = zip(*map(_decode, chunks), strict=True) if chunks else ((), (), ())
        rows = np.frombuffer(b"".join(posts), POST)
        earlier = np.cumsum([0, *map(len, users)], dtype=np.uint32)[:-1]
        places = rows["user"] + earlier.repeat([len(chunk) // POST.itemsize for chunk in posts])
        table = pl.from_numpy(rows).with_columns(user=np.where(rows["user"], places, 0))
        return ActivityLog(
            _with_stories_of_removed(table) if (rows["posts"] < 0).any() else table,
            pl.from_numpy(np.frombuffer(b"".join(offers), OFFER)),
            pl.Series("user", [None, *(user for chunk in users for user in chunk)], pl.String),
        )


def _with_stories_of_removed(posts: pl.DataFrame) -> pl.DataFrame:
    """A post's record does not hold its story, so that is known only while the post is still in the log."""
    removed = posts.filter(pl.col("posts") < 0)
    added = posts.filter(pl.col("posts") > 0, pl.col("key").is_in(removed["key"].implode()))
    copy = pl.int_range(pl.len()).over("key").alias("copy")  # posts that reuse an id share a key
    known = added.select("key", copy, "story", "time", sampled=-pl.col("sampled"))
    found = removed.with_columns(copy).join(known, on=["key", "copy"], how="left", suffix="_added")
    found = found.with_columns(
        pl.coalesce("time_added", "time").alias("time"),
        story=pl.col("story_added").fill_null(NO_STORY),
        sampled=pl.col("sampled_added").fill_null(0),
    )
    return pl.concat([posts.filter(pl.col("posts") > 0), found.select(posts.columns)])

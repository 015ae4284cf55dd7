"""The part of a shard's commit that counts posts by topic, story and period, and keeps examples."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints, Keys
from mumd.model.hashing import distinct, keys_of
from mumd.model.record_arrays import Records
from mumd.model.scores import NO_STORY, Scores
from mumd.model.stories.scores import StoryScores
from mumd.model.trends.rise import TREND
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.choice import ExampleChooser
from mumd.state.stories.compaction import compact
from mumd.state.stories.examples import fields_of
from mumd.state.stories.keys import ACTIVITY_LOG, EXAMPLE_POSTS
from mumd.state.stories.log import OFFER, POST, UNDATED, chunk_of

# A compaction costs much the same for a few posts as for many, but every reader goes through the log.
LOGGED_POSTS = 100_000
_CHUNK_COST = 200  # in posts


class ActivityWriter:
    def __init__(self) -> None:
        self._chooser = ExampleChooser()

    def add(
        self, change: Transaction, posts: pl.DataFrame, scores: Scores, stories: StoryScores, rows: Ints
    ) -> None:
        """Counts these rows, which all belong to the transaction's shard."""
        if change.meta.count("activity:logged") >= LOGGED_POSTS:
            compact(change)
        columns = (posts[name].to_numpy()[rows] for name in ("key", "author", "time"))
        logged = _logged(change, *columns, topics=scores.topics[rows, 0], posts=1)
        logged["story"], logged["sampled"] = stories.ids[rows], stories.sampled[rows]
        storied = np.flatnonzero(logged["story"] != NO_STORY)
        firsts, places = distinct(logged["author"][storied])
        logged["user"][storied] = places + 1
        users = posts["user"].gather(rows[storied[firsts]]).to_list()

        sources = np.append(np.arange(len(rows)), storied)
        offers = np.empty(len(sources), OFFER)
        offers["id"] = np.append(-1 - logged["topic"], logged["story"][storied])
        offers["fit"] = np.append(scores.fit[rows], stories.fit[rows[storied]])
        for name in ("key", "author", "time"):
            offers[name] = logged[name][sources]
        # Erasing the author of a retweeted text could not find it here.
        own = stories.sampled & ~posts["text"].str.starts_with("RT @").to_numpy()
        if "original" in posts and posts["original"].null_count() < len(posts):
            own &= posts["original"].is_null().to_numpy()
        chosen = self._chooser.choose(offers, own[rows[sources]])
        if len(chosen):
            _keep_examples(change, posts, rows[sources[chosen]], offers[chosen])
        _append(change, logged, offers[chosen], users)


def subtract(change: Transaction, keys: Keys, authors: Keys, times: Floats, topics: Ints) -> None:
    """Takes posts out, given what their records hold. `topics` is each one's strongest."""
    if len(keys):
        _append(
            change, _logged(change, keys, authors, times, topics=topics, posts=-1), np.empty(0, OFFER), []
        )
        for of_topics in (False, True):
            change.write_each(
                "HDEL", change.keys[EXAMPLE_POSTS], fields_of(keys.tolist(), [of_topics] * len(keys))
            )


def drop_examples(change: Transaction, post_ids: Sequence[str]) -> None:
    """The examples from format 1 have no records, and are filed by their ids alone."""
    keys = keys_of(pl.Series(post_ids, dtype=pl.String)).tolist()
    change.write_each("HDEL", change.keys[EXAMPLE_POSTS], fields_of(keys, [False] * len(keys)))


def _logged(
    change: Transaction, keys: Keys, authors: Keys, times: Floats, *, topics: Ints, posts: int
) -> Records:
    logged, undated = np.zeros(len(keys), POST), np.isnan(times)
    logged["key"], logged["author"], logged["topic"] = keys, authors, topics
    logged["story"], logged["posts"], logged["time"] = NO_STORY, posts, np.where(undated, UNDATED, times)
    if undated.all():  # a stream without dates has trends too
        metas = Meta.read_all(change.store)
        before = sum(meta.count("scored") for meta in metas)
        logged["time"] += ((before + len(metas) * np.arange(len(keys))) * TREND.undated_gap).astype(np.int64)
    return logged


def _keep_examples(change: Transaction, posts: pl.DataFrame, rows: Ints, offers: Records) -> None:
    ids, users, texts = (posts[name].gather(rows).to_list() for name in ("id", "user", "text"))
    times = [time if time >= 0 else None for time in offers["time"].tolist()]
    values = map(msgspec.msgpack.encode, zip(ids, users, times, texts, strict=True))
    fields = fields_of(offers["key"].tolist(), (offers["id"] < 0).tolist())
    change.write_fields(change.keys[EXAMPLE_POSTS], dict(zip(fields, values, strict=True)))


def _append(change: Transaction, posts: Records, offers: Records, users: list[str]) -> None:
    change.write("RPUSH", change.keys[ACTIVITY_LOG], chunk_of(posts, offers, users))
    change.add("activity:logged", max(len(posts), _CHUNK_COST))

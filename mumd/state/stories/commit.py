"""The part of a shard's commit that counts posts by topic, story and period, and keeps examples."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints, Keys, Mask, bounds_of
from mumd.model.hashing import distinct, keys_of
from mumd.model.record_arrays import Records
from mumd.model.scores import NO_STORY, Scores
from mumd.model.stories.scores import StoryScores
from mumd.model.trends.rise import TREND
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.choice import ExampleChooser
from mumd.state.stories.compaction import compact
from mumd.state.stories.examples import delete_examples, fields_of
from mumd.state.stories.keys import ACTIVITY_LOG, EXAMPLE_POSTS
from mumd.state.stories.log import OFFER, POST, UNDATED, chunk_of

# A compaction costs much the same for a few posts as for many, but every reader goes through the log.
LOGGED_POSTS = 100_000
_CHUNK_COST = 200  # in posts
_FEW_POSTS = 1000  # for fewer, starting a polars query costs more than a loop


class ActivityWriter:
    def __init__(self) -> None:
        self._chooser = ExampleChooser()

    def add_all(
        self,
        changes: Sequence[Transaction],
        counted: Sequence[Ints],
        posts: pl.DataFrame,
        scores: Scores,
        stories: StoryScores,
    ) -> None:
        """`counted` has the rows that each shard counts."""
        rows, bounds = np.concatenate(counted), bounds_of(np.array([len(some) for some in counted]))
        if not len(rows):
            return
        columns = (posts[name].to_numpy()[rows] for name in ("key", "author", "time"))
        logged = _logged(changes[0].store, *columns, topics=scores.topics[rows, 0], posts=1, order=rows)
        logged["story"], logged["sampled"] = stories.ids[rows], stories.sampled[rows]
        storied = np.flatnonzero(logged["story"] != NO_STORY)
        firsts, places = distinct(logged["author"][storied])
        users = posts["user"][rows[storied[firsts]]].to_list()
        user_bounds = np.searchsorted(storied[firsts], bounds)  # an author is on one shard only
        logged["user"][storied] = places + 1 - user_bounds[:-1].repeat(np.diff(bounds))[storied]

        sources, offers = self._offers(logged, posts, rows, scores.fit[rows], stories.fit[rows])
        examples, offer_bounds = _examples(posts, rows[sources], offers), np.searchsorted(sources, bounds)
        for change, own, own_users, own_offers in zip(
            changes,
            *(map(slice, ends, ends[1:]) for ends in (bounds, user_bounds, offer_bounds)),
            strict=True,
        ):
            if own.start < own.stop:
                if change.meta.count("activity:logged") >= LOGGED_POSTS:
                    compact(change)
                change.write_fields(change.keys[EXAMPLE_POSTS], dict(examples[own_offers]))
                _append(change, logged[own], offers[own_offers], users[own_users])

    def _offers(
        self, logged: Records, posts: pl.DataFrame, rows: Ints, topic_fit: Floats, story_fit: Floats
    ) -> tuple[Ints, Records]:
        """The logged posts that may be examples, in order, and their offers."""
        eligible = ~_are_retweets(posts)[rows] & (logged["sampled"] > 0)
        sources, of_story = np.divmod(self._chooser.choose(logged, topic_fit, story_fit, eligible), 2)
        chosen, offers = logged[sources], np.empty(len(sources), OFFER)
        offers["id"] = np.where(of_story, chosen["story"], -1 - chosen["topic"])
        offers["fit"] = np.where(of_story, story_fit[sources], topic_fit[sources])
        offers["key"], offers["author"], offers["time"] = chosen["key"], chosen["author"], chosen["time"]
        return sources, offers


def subtract(change: Transaction, keys: Keys, authors: Keys, times: Floats, topics: Ints) -> None:
    """Takes posts out, given what their records hold. `topics` is each one's strongest."""
    if len(keys):
        _append(
            change,
            _logged(change.store, keys, authors, times, topics=topics, posts=-1, order=np.arange(len(keys))),
            np.empty(0, OFFER),
            [],
        )
        for of_topics in (False, True):
            delete_examples(change, keys.tolist(), [of_topics] * len(keys))


def drop_examples(change: Transaction, post_ids: Sequence[str]) -> None:
    """The examples from format 1 have no records, and are filed by their ids alone."""
    keys = keys_of(pl.Series(post_ids, dtype=pl.String)).tolist()
    delete_examples(change, keys, [False] * len(keys))


def _logged(
    store: Store, keys: Keys, authors: Keys, times: Floats, *, topics: Ints, posts: int, order: Ints
) -> Records:
    logged, undated = np.zeros(len(keys), POST), np.isnan(times)
    logged["key"], logged["author"], logged["topic"] = keys, authors, topics
    logged["story"], logged["posts"], logged["time"] = NO_STORY, posts, np.where(undated, UNDATED, times)
    if undated.all():  # a stream without dates has trends too
        before = sum(meta.count("scored") for meta in Meta.read_all(store))
        logged["time"] += ((before + order) * TREND.undated_gap).astype(np.int64)
    return logged


def _are_retweets(posts: pl.DataFrame) -> Mask:
    """They are never examples, as erasing the author of the text could not find it there."""
    texts, originals = posts["text"], posts["original"]
    if len(texts) < _FEW_POSTS:
        retweets = np.array([text.startswith("RT @") for text in texts.to_list()])
    else:
        retweets = texts.str.starts_with("RT @").to_numpy()
    return retweets if originals.null_count() == len(posts) else retweets | originals.is_not_null().to_numpy()


def _examples(posts: pl.DataFrame, rows: Ints, offers: Records) -> list[tuple[str, bytes]]:
    """Each one's field and value."""
    if not len(rows):
        return []
    ids, users, texts = (posts[name][rows].to_list() for name in ("id", "user", "text"))
    times = [time if time >= 0 else None for time in offers["time"].tolist()]
    values = map(msgspec.msgpack.encode, zip(ids, users, times, texts, strict=True))
    return list(zip(fields_of(offers["key"].tolist(), (offers["id"] < 0).tolist()), values, strict=True))


def _append(change: Transaction, posts: Records, offers: Records, users: list[str]) -> None:
    change.write("RPUSH", change.keys[ACTIVITY_LOG], chunk_of(posts, offers, users))
    change.add("activity:logged", max(len(posts), _CHUNK_COST))

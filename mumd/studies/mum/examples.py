"""Labels tweets by their hashtags, and holds some out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from mumd.arrays import Ints, Mask
from mumd.errors import MumdError
from mumd.model.hashing import distinct
from mumd.studies.ranking import ranks_within
from mumd.studies.tweets import Tweets

HELD_OUT = 5  # one in so many of each topic's tweets, so a topic needs at least that many
_MOST_EXAMPLES = 70_000  # the paper had 68,186


@dataclass(frozen=True)
class LabelledTweets:
    names: list[str]  # of the topics with enough tweets
    rows: Ints
    topics: Ints  # rows: places in `names`
    held_out: Mask  # rows
    is_listed: Mask  # by word number: these hashtags are the answers, so no classifier sees them
    counts: pl.DataFrame  # for every topic in the file


def find_examples(tweets: Tweets, hashtags: dict[str, str], path: Path, seed: int) -> LabelledTweets:
    names = sorted(set(hashtags.values()))
    places = {hashtag: names.index(name) for hashtag, name in hashtags.items()}
    named = np.array([places.get(word, -1) for word in tweets.lexicon.words])
    rows, topics = _labelled(tweets, named, len(names), seed)
    found = np.bincount(topics, minlength=len(names))
    usable = np.flatnonzero(found >= HELD_OUT)
    if len(usable) < 2:
        raise MumdError(
            f"The baseline needs two topics with {HELD_OUT} different tweets each, and the hashtags in "
            f"{path} give {len(usable)}."
        )
    turns, quotas = ranks_within(topics, rows * 0.0), np.maximum(found * _MOST_EXAMPLES / len(rows), HELD_OUT)
    kept = np.isin(topics, usable) & (turns <= quotas[topics])
    return LabelledTweets(
        [names[topic] for topic in usable],
        rows[kept],
        np.searchsorted(usable, topics[kept]),
        turns[kept] % HELD_OUT == 0,
        named >= 0,
        pl.DataFrame(
            {"topic": names, "tweets": found, "used": np.bincount(topics[kept], minlength=len(names))}
        ),
    )


def _labelled(tweets: Tweets, named: Ints, count: int, seed: int) -> tuple[Ints, Ints]:
    """The tweets whose hashtags name just one topic, shuffled. Copies count once, so no test is taught."""
    listed = np.flatnonzero(named >= 0)
    topic_of = np.eye(count, dtype=np.float32)[named[listed]]
    marks = np.vstack([tweets.bags(posts)[:, listed] @ topic_of > 0 for _, posts in tweets.chunks()])
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(marks.sum(1) == 1))
    rows = rows[distinct(tweets.posts.fingerprints[rows])[0]]
    return rows, marks[rows].argmax(1)

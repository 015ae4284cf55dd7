"""What each community writes about, and whether that is one subject."""

import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import sums_by
from mumd.model.labels.wording import WORDS_SHOWN, label_of
from mumd.studies.ranking import ranks_within
from mumd.studies.tweets import Tweets

ONE_SUBJECT = 20  # points of focus
FEWEST_VOICES = 3  # a user or two always have pet words


def frequent_words(tweets: Tweets, rows: Ints, communities: Ints, count: int) -> pl.DataFrame:
    """Each community's commonest content words in these tweets. `communities` is by tweet."""
    content = np.flatnonzero(tweets.lexicon.content)
    counts = tweets.word_counts(rows, communities, count)[:, content].tocoo()
    ranks = ranks_within(counts.row, -counts.data)
    top = ranks <= WORDS_SHOWN
    words = pl.Series(tweets.lexicon.spell(content[counts.col[top]]), dtype=pl.String)
    columns = {
        "community": counts.row[top],
        "rank": ranks[top],
        "word": words,
        "count": counts.data[top].astype(int),
    }
    return pl.DataFrame(columns).sort("community", "rank")


def subjects(tweets: Tweets, rows: Ints, communities: Ints, sizes: Ints) -> pl.DataFrame:
    """Each community's telling words and focus, from `rows`, which are in no order.

    Focus is the percentage of its tweets that have one of those words, less that of everyone else's. The
    words come from one half of the tweets and the percentages from the other, so chance cannot raise it.
    """
    telling = tweets.telling_words(rows[::2], communities)
    words = [telling.get(community, []) for community in range(len(sizes))]
    inside, outside = _coverage(tweets, rows[1::2], communities, words)
    table = pl.DataFrame(
        {
            "label": [label_of(own) or "no telling word" for own in words],
            "telling_words": [" ".join(own) for own in words],
            "own_tweets_with_them": inside,
            "other_tweets_with_them": outside,
            "focus": inside - outside,
        }
    )
    kinds = np.where(inside - outside >= ONE_SUBJECT, "one subject", "generic")
    return table.with_columns(kind=pl.Series(np.where(sizes < FEWEST_VOICES, "too few users", kinds)))


def _coverage(tweets: Tweets, rows: Ints, communities: Ints, words: list[list[str]]) -> tuple[Floats, Floats]:
    count = len(words)
    numbers = tweets.lexicon.number([word for own in words for word in own])
    owner_of = np.eye(count, dtype=np.float32)[np.repeat(np.arange(count), [len(own) for own in words])]
    hits = np.zeros((count, count))  # the tweets of one community that have the words of another
    for chunk, posts in tweets.chunks(rows):
        hits += sums_by(communities[chunk], np.sign(tweets.bags(posts)[:, numbers] @ owner_of), count)
    own = np.bincount(communities[rows], minlength=count)
    inside = hits.diagonal() / np.maximum(own, 1)
    return 100 * inside, 100 * (hits.sum(0) - hits.diagonal()) / np.maximum(len(rows) - own, 1)

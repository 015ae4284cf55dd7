"""Makes one vector of all that a user wrote."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, bounds_of
from mumd.model.clustering.kmeans import sums_by, unit
from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word2vec import train_word2vec
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.topics.presets import Preset
from mumd.studies.tweets import Tweets

# The paper names the architecture, size, window and least count; the rest are gensim's defaults.
CITIZENS_PAPER = Preset(
    dimensions=150,
    window=6,
    sample=1e-3,
    negative=5,
    alpha=0.025,
    min_count=10,
    epochs=5,
    plain_sums=True,
    most_words=200_000,
)
_LONGEST_TEXT = 10_000  # words; gensim ignores the rest of a longer one


@dataclass(frozen=True)
class Documents:
    users: Ints  # documents: rows among the archive's users
    vectors: Floats  # documents × dimensions
    known: Ints  # documents: their words that have a vector
    tweets: Ints  # documents


def train_on_documents(tweets: Tweets, seed: int) -> WordVectors:
    """As published: each user's tweets end to end, so that a window runs on from one into the next."""
    rows = np.argsort(tweets.owners, kind="stable")
    words = np.concatenate([posts.words for _, posts in tweets.chunks(rows)])
    ends = bounds_of(np.bincount(tweets.owners, np.diff(tweets.posts.bounds)).astype(np.int64))
    bounds = np.union1d(ends, np.arange(0, len(words), _LONGEST_TEXT))
    return train_word2vec(Corpus(bounds, words, tweets.lexicon.words), CITIZENS_PAPER, seed)


@dataclass(frozen=True)
class DocumentMaker:
    tweets: Tweets
    embedding: Embedding
    published: bool
    min_words: int

    def documents(self, rows: Ints | None = None) -> Documents:
        """Of these tweets, for each user who has enough known words in them.

        The paper's vector is the mean of the words'. Ours is the direction of the mean of the tweets'.
        """
        count = len(self.tweets.users)
        sums = np.zeros((count, self.embedding.source.inputs.shape[1]), np.float32)
        known, written = np.zeros(count), np.zeros(count, np.int64)
        for chunk, posts in self.tweets.chunks(rows):
            embedded, owners = self.embedding.embed(posts), self.tweets.owners[chunk]
            touched, places = np.unique(owners, return_inverse=True)
            sums[touched] += sums_by(places, embedded.vectors, len(touched))
            known += np.bincount(owners, np.diff(posts.bounds) - embedded.unknown, count)
            written += np.bincount(owners, minlength=count)
        users = np.flatnonzero(known >= self.min_words)
        means = (sums[users] / known[users, None]).astype(np.float32)
        vectors = means if self.published else unit(means)
        return Documents(users, vectors, known[users].astype(np.int64), written[users])

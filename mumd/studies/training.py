"""The word vectors of a study."""

from dataclasses import replace

import numpy as np

from mumd.arrays import Ints
from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.word2vec import train_word2vec
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.topics.presets import Preset
from mumd.studies.tweets import Tweets

_MOST_TOKENS = 12_000_000  # bounds time and memory on any archive
_TOKENS_TO_READ = 14_000_000  # over all epochs; nobody waits on a study as on a live stream
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 12


def train_on_tweets(tweets: Tweets, rows: Ints, recipe: Preset, seed: int) -> WordVectors:
    """A recipe that fixes its epochs reads every row. Any other reads the first, so give them in no order."""
    if recipe.epochs is None:
        tokens = np.cumsum(np.diff(tweets.posts.bounds)[rows])
        rows = rows[: max(np.searchsorted(tokens, _MOST_TOKENS), 1)]
        epochs = np.clip(round(_TOKENS_TO_READ / tokens[len(rows) - 1]), _FEWEST_EPOCHS, _MOST_EPOCHS)
        recipe = replace(recipe, epochs=int(epochs))
    posts = tweets.posts[rows]
    return train_word2vec(Corpus(posts.bounds, posts.words, tweets.lexicon.words), recipe, seed)

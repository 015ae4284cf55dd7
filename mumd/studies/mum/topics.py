"""Finds an archive's topics: word vectors, the elbow of k-means++, then the mixture."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints, Mask
from mumd.consumers.vectors import read_vectors
from mumd.model.clustering.kmeans import Curve, KMeans
from mumd.model.clustering.mixture import Mixture
from mumd.model.embedding.encoder import Embedding
from mumd.model.sampling.author_cap import fair_rows
from mumd.model.text.lexicon import Posts
from mumd.model.topics.first_model import POSTS_A_TOPIC, require_texts
from mumd.model.topics.presets import Preset, preset_of
from mumd.settings.studies import MumSettings, StudySettings
from mumd.studies.training import train_on_tweets
from mumd.studies.tweets import Progress, Tweets

MOST_TOPICS = 128
_SEARCHED_TOPICS = 64  # the curve goes at least this far
_CURVE_TWEETS = 20_000
_FITTED_TWEETS, _PAPER_FITTED_TWEETS = 100_000, 400_000  # the paper fitted 319,889
_KMEANS_STEPS, _EM_STEPS, _PAPER_EM_STEPS = 25, 5, 100


@dataclass(frozen=True)
class FittedTopics:
    recipe: Preset
    embedding: Embedding
    curve: Curve
    chosen_by: str  # flag, preset, elbow or size
    start: Mixture  # from k-means
    mixture: Mixture  # after EM; the largest topic first
    rows: Ints  # the tweets that it was fitted to, in no order

    def weigh(self, posts: Posts) -> tuple[Floats, Mask]:
        """The responsibilities (posts × topics), and which posts have a known word."""
        embedded = self.embedding.embed(posts)
        return self.mixture.responsibilities(embedded.vectors, self.recipe.temperature), embedded.known

    def parameters(self) -> pl.DataFrame:
        """Each topic as k-means left it and as EM did. Variances are means over the dimensions."""
        return pl.DataFrame(
            {
                "start_share": 100 * self.start.shares,
                "fitted_share": 100 * self.mixture.shares,
                "start_variance": self.start.spreads.mean(1),
                "fitted_variance": self.mixture.spreads.mean(1),
            }
        )


def find_topics(
    tweets: Tweets, study: StudySettings, settings: MumSettings, progress: Progress
) -> FittedTopics:
    """The published method learns from every tweet; ours from each text once, with authors capped."""
    recipe, published, rows = preset_of(settings.preset), bool(settings.preset), fair_rows(tweets.posts)
    require_texts(len(rows), "with words in them")
    if published:
        rows = np.random.default_rng(study.seed).permutation(len(tweets))
    progress("Reading the word vectors" if study.vectors else "Training word vectors")
    vectors = (
        read_vectors(study.vectors) if study.vectors else train_on_tweets(tweets, rows, recipe, study.seed)
    )
    embedding = Embedding(vectors, tweets.lexicon, recipe.plain_sums)
    rows = rows[: _PAPER_FITTED_TWEETS if published else _FITTED_TWEETS]
    embedded = embedding.embed(tweets.posts[rows])
    rows, points = rows[embedded.known], embedded.vectors[embedded.known]
    require_texts(len(rows), "with a word that has a vector")

    progress("Looking for the elbow")
    largest = min(max(_SEARCHED_TOPICS, settings.topics or _by_size(len(tweets))), len(rows) // POSTS_A_TOPIC)
    curve = KMeans(points[:_CURVE_TWEETS], study.seed).curve(largest)
    count, chosen_by = _choose(curve, settings, len(tweets))

    progress("Fitting the mixture")
    labels = _clustered(points, curve, min(count, len(rows) // 2), study.seed)
    start = Mixture.start(points, labels, recipe.pooling)
    mixture = start.fit(points, _PAPER_EM_STEPS if published else _EM_STEPS)
    order = np.argsort(-mixture.counts, kind="stable")
    return FittedTopics(recipe, embedding, curve, chosen_by, start[order], mixture[order], rows)


def _by_size(tweets: int) -> int:
    """More topics tell users apart better, for as long as there are tweets to fill them."""
    return int(np.clip(np.sqrt(tweets / 16), 2, MOST_TOPICS))


def _choose(curve: Curve, settings: MumSettings, tweets: int) -> tuple[int, str]:
    if settings.topics:
        return settings.topics, "flag"
    if published := preset_of(settings.preset).topics:
        return published, "preset"
    if curve.is_sharp or curve.elbow >= _by_size(tweets):
        return curve.elbow, "elbow"
    return _by_size(tweets), "size"


def _clustered(points: Floats, curve: Curve, count: int, seed: int) -> Ints:
    """Goes on from the curve's centroids at that size, or at the nearest below it."""
    means = KMeans(points, seed)
    centres = curve.centres_at(int(curve.sizes[curve.sizes <= count][-1]))
    return means.refine(means.grow(means.assign(centres), count), _KMEANS_STEPS).labels

"""Finds topics afresh: in the warm-up's posts, or in those of a new language."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.errors import TooLittleText
from mumd.model.clustering.kmeans import KMeans, sums_by
from mumd.model.clustering.mixture import Mixture
from mumd.model.topics.life_cycle import LifeCycleParameters
from mumd.model.topics.presets import Preset

FEWEST_TEXTS = 40
POSTS_A_TOPIC = 10  # fewer cannot show what a topic is about


class FoundingParameters:
    curve_points, most_points, steps = 10_000, 30_000, 25  # for k-means
    # A language that has a sixteenth of the posts of the largest gets half as many topics,
    language_power = 0.25
    posts_a_topic = 50  # if it has this many for each.
    too_few = 2  # a language with this many times fewer topics than that has them found afresh
    room = 0.8  # of the most topics that can be active; the rest is left for splits


_P = FoundingParameters


def require_texts(count: int, what: str) -> None:
    if count < FEWEST_TEXTS:
        raise TooLittleText(f"Topics need at least {FEWEST_TEXTS} different texts {what}; so far: {count}.")


def _topics_by_language(languages: Ints, size: int | None) -> Ints:
    """How many topics each language should have, given that of each post, and `size` for all together."""
    posts = np.bincount(languages)
    topics = LifeCycleParameters.usual_topics * (posts / posts.max()) ** _P.language_power
    topics = np.minimum(topics, posts / np.where(posts == posts.max(), POSTS_A_TOPIC, _P.posts_a_topic))
    total = size or min(topics.sum(), _P.room * LifeCycleParameters.most_topics)
    rounded = np.diff(np.rint(total * topics.cumsum() / topics.sum()), prepend=0)
    counts: Ints = np.minimum(rounded, posts // 2).astype(int)
    return counts


def first_mixture(points: Floats, languages: Ints, size: int | None, preset: Preset, seed: int) -> Mixture:
    """`points` are in no order. Each language is clustered apart, or the largest would take most topics."""
    size, labels = size or preset.topics, np.full(len(points), -1)
    for language, count in enumerate(_topics_by_language(languages, size).tolist()):
        if count:
            rows = np.flatnonzero(languages == language)[: _P.most_points]
            labels[rows] = labels.max() + 1 + _clustered(points[rows], count, bool(size), seed)
    points, labels = points[labels >= 0], labels[labels >= 0]
    return Mixture.start(points, labels, preset.pooling).fit(points, preset.first_em_steps)


def language_mixtures(
    mixture: Mixture, points: Floats, languages: Ints, size: int | None, preset: Preset, seed: int
) -> Iterator[tuple[Mixture, Mask]]:
    """For each language that has far too few topics: new ones, and the components that they replace."""
    due = _topics_by_language(languages, size)
    votes = sums_by(mixture.likeliest(points), np.eye(len(due))[languages], len(mixture))
    for language, count in enumerate(due.tolist()):
        own, posts = votes[:, language] > votes.sum(1) / 2, points[languages == language]
        if len(posts) < len(points) and _P.too_few * np.count_nonzero(own) < count:
            fresh = Mixture.start(posts, _clustered(posts, count, bool(size), seed), preset.pooling)
            yield replace(fresh, counts=fresh.counts * mixture.counts.sum() / len(points)), own


def _clustered(points: Floats, count: int, exactly: bool, seed: int) -> Ints:
    """Fewer only at a sharp elbow: otherwise any number is as right, and more make better profiles."""
    means = KMeans(points, seed)
    if exactly or count < 2:
        return means.fit(count, _P.steps).labels
    curve = KMeans(points[: _P.curve_points], seed).curve(count)
    return means.refine(
        curve.centres_at(curve.elbow) if curve.is_sharp else curve.centres[-1], _P.steps
    ).labels

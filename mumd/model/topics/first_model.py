"""Finds the first topics in the warm-up's posts."""

import numpy as np

from mumd.arrays import Floats
from mumd.errors import TooLittleText
from mumd.model.clustering.kmeans import KMeans
from mumd.model.clustering.mixture import Mixture
from mumd.model.topics.life_cycle import LifeCycleParameters
from mumd.model.topics.presets import Preset

FEWEST_TEXTS = 40
POSTS_A_TOPIC = 10  # fewer cannot show what a topic is about
_CURVE_POINTS = 10_000
_MOST_POINTS = 30_000
_STEPS = 40


def require_texts(count: int, what: str) -> None:
    if count < FEWEST_TEXTS:
        raise TooLittleText(f"Topics need at least {FEWEST_TEXTS} different texts {what}; so far: {count}.")


def first_mixture(points: Floats, size: int | None, preset: Preset, seed: int) -> Mixture:
    """`points` are in no order. The size is lowered if they are too few for it."""
    points, size = points[:_MOST_POINTS], size or preset.topics
    means = KMeans(points, seed)
    if size:
        clusters = means.fit(min(size, len(points) // 2), _STEPS)
    else:
        clusters = means.refine(_centres_by_elbow(points[:_CURVE_POINTS], seed), _STEPS)
    return Mixture.start(points, clusters.labels, preset.pooling).fit(points, preset.first_em_steps)


def _centres_by_elbow(points: Floats, seed: int) -> Floats:
    """Without a sharp elbow any size is as right as another, and more topics make better profiles."""
    curve = KMeans(points, seed).curve(
        int(np.clip(len(points) // POSTS_A_TOPIC, 2, LifeCycleParameters.usual_topics))
    )
    return curve.centres_at(curve.elbow) if curve.is_sharp else curve.centres[-1]

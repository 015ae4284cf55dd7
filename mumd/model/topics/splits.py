"""Tries cutting each topic's latest posts in two."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys
from mumd.model.clustering.kmeans import sums_by, unit

_STEPS = 5


@dataclass(frozen=True)
class Split:
    row: int  # the topic's, in the mixture
    means: Floats  # 2 × dimensions
    posts: Ints  # 2
    authors: Floats  # 2: the number of equally active authors that each part's amount to
    gain: float  # in the cosine between a post and its topic, as a mean over all the posts


def find_splits(
    points: Floats, weights: Floats, authors: Keys, labels: Ints, means: Floats, random: np.random.Generator
) -> list[Split]:
    """The best first. `points` are of unit length, and `labels` are their rows in `means`.

    Two-means is run in all topics at once. The gain leaves each post out of its own part's mean, or any
    cut of a few posts would seem to gain.
    """
    count = len(means)
    directions = unit(means).astype(np.float32)[labels]
    residuals = points - directions * np.einsum("ij,ij->i", points, directions)[:, None]
    starts = np.zeros(count, np.int64)
    order = random.permutation(len(points))
    starts[labels[order]] = order
    parts = 2 * labels + (np.einsum("ij,ij->i", residuals, residuals[starts][labels]) > 0)
    for _ in range(_STEPS):
        centres = unit(sums_by(parts, points, 2 * count))
        parts = 2 * labels + (np.einsum("ij,ij->i", points, (centres[1::2] - centres[::2])[labels]) > 0)
    sums, sizes = sums_by(parts, points, 2 * count), np.bincount(parts, minlength=2 * count)
    apart = _held_out_fit(points, parts, sums) - _held_out_fit(points, labels, sums[::2] + sums[1::2])
    gains = np.bincount(labels, weights * apart, count) / len(points)
    halves, voices = sums / np.maximum(sizes, 1)[:, None], _effective_authors(parts, authors, 2 * count)
    return [
        Split(row, *(each[2 * row : 2 * row + 2] for each in (halves, sizes, voices)), float(gains[row]))
        for row in np.argsort(-gains, kind="stable").tolist()
    ]


def _held_out_fit(points: Floats, labels: Ints, sums: Floats) -> Floats:
    """Each point's cosine with the sum of the other points that bear its label."""
    products, squares = np.einsum("ij,ij->i", points, sums[labels]), np.square(sums).sum(1)[labels]
    fit: Floats = (products - 1) / np.sqrt(np.maximum(squares - 2 * products + 1, 1e-3))
    return fit


def _effective_authors(labels: Ints, authors: Keys, count: int) -> Floats:
    _, firsts, posts = np.unique(authors + labels.astype(np.uint64), return_index=True, return_counts=True)
    sums, squares = (np.bincount(labels[firsts], values, count) for values in (posts, posts**2))
    return sums**2 / np.maximum(squares, 1)

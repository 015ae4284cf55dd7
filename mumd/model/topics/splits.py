"""Tries cutting each topic's latest posts in two."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys
from mumd.model.clustering.kmeans import sums_by, unit
from mumd.model.jit import kernel

_STEPS = 4


@dataclass(frozen=True)
class Sample:
    """Embedded posts, the oldest first."""

    points: Floats  # posts × dimensions, float32, of unit length
    authors: Keys

    def followed_by(self, later: "Sample", most: int) -> "Sample":
        start = max(len(self.points) + len(later.points) - most, 0)
        points, authors = (self.points[start:], later.points), (self.authors[start:], later.authors)
        return Sample(np.concatenate(points), np.concatenate(authors))


@dataclass(frozen=True)
class Splits:
    means: Floats  # topics × 2 × dimensions
    posts: Ints  # topics × 2
    authors: Floats  # topics × 2: the number of equally active authors that each part's amount to
    gains: Floats  # topics: in the cosine between a post and its topic, as a mean over all the posts


def find_splits(sample: Sample, labels: Ints, count: int, random: np.random.Generator) -> Splits:
    """Runs 2-means in each of `count` topics at once, given each post's topic.

    The gain leaves each post out of its own part's mean, or any cut of a few posts would seem to gain.
    """
    points, starts, order = sample.points, np.zeros(count, np.int64), random.permutation(len(labels))
    wholes = sums_by(labels, points, count)
    starts[labels[order]] = order
    # The first cut is across the way from the topic's mean to one of its posts.
    directions = unit(wholes)
    normals = points[starts] - directions * np.einsum("ij,ij->i", points[starts], directions)[:, None]
    for _ in range(_STEPS + 1):
        parts = 2 * labels + (_products(points, normals, labels) > 0)
        sums = sums_by(parts, points, 2 * count)
        normals = unit(sums[1::2]) - unit(sums[::2])
    sizes = np.bincount(parts, minlength=2 * count)
    gains = _held_out_fit(points, parts, sums) - _held_out_fit(points, labels, wholes)
    return Splits(
        (sums / np.maximum(sizes, 1)[:, None]).reshape(count, 2, -1),
        sizes.reshape(count, 2),
        _effective_authors(parts, sample.authors, 2 * count).reshape(count, 2),
        np.bincount(labels, gains, count) / len(points),
    )


def _held_out_fit(points: Floats, labels: Ints, sums: Floats) -> Floats:
    """Each point's cosine with the sum of the other points that bear its label."""
    products, squares = _products(points, sums, labels), np.square(sums).sum(1)[labels]
    fit: Floats = (products - 1) / np.sqrt(np.maximum(squares - 2 * products + 1, 1e-3))
    return fit


def _effective_authors(labels: Ints, authors: Keys, count: int) -> Floats:
    _, firsts, posts = np.unique(authors + labels.astype(np.uint64), return_index=True, return_counts=True)
    sums, squares = (np.bincount(labels[firsts], values, count) for values in (posts, posts**2))
    return sums**2 / np.maximum(squares, 1)


def _products(points: Floats, table: Floats, rows: Ints) -> Floats:
    """Each point's product with its own row of the table."""
    products = np.empty(len(points), np.float32)
    _multiply(points, table, rows, products)
    return products


@kernel
def _multiply(points: Floats, table: Floats, rows: Ints, products: Floats) -> None:
    for at in range(len(points)):
        total, row = np.float32(0), rows[at]
        for axis in range(points.shape[1]):
            total += points[at, axis] * table[row, axis]
        products[at] = total

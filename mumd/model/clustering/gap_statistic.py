"""The gap statistic (Tibshirani, Walther and Hastie, 2001): how much better k-means fits than noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import KMeans


class GapParameters:
    references = 10  # the error bars are already far smaller than the curve's steps
    steps = 5  # of k-means; each size starts from the one before, so it needs few
    # A corner is a step this many times any later one, with this share of the curve's rise behind it.
    corner, corner_rise = 3, 0.4
    least_dispersion = 1e-4  # as a share of the whole: below it lies only rounding


_P = GapParameters


@dataclass(frozen=True)
class Gap:
    sizes: Ints
    observed: Floats  # sizes: the log of the dispersion within clusters
    expected: Floats  # sizes: its mean over the uniform references
    errors: Floats  # sizes

    @property
    def gaps(self) -> Floats:
        return self.expected - self.observed

    @property
    def choice(self) -> tuple[int, Literal["corner", "peak", "bend"]]:
        """The number of clusters, and the feature of the curve that shows it.

        Only round clusters give a peak. Long ones can be cut further with profit, so the curve turns a
        corner and goes on rising; and clusters that shade into each other give just a bend.
        """
        near_top = self.gaps >= self.gaps.max() - self.errors[self.gaps.argmax()]
        if near_top[0]:
            return int(self.sizes[0]), "peak"
        if corner := self._corner():
            return corner, "corner"
        above = self.gaps - np.interp(self.sizes, self.sizes[[0, -1]], self.gaps[[0, -1]])
        if near_top[-1] and (above > self.errors).any():
            return int(self.sizes[above.argmax()]), "bend"
        return int(self.sizes[near_top.argmax()]), "peak"

    def _corner(self) -> int | None:
        """The last size whose step up dwarfs every later one, if much of the rise lies behind it."""
        steps = np.diff(self.gaps) / np.diff(self.sizes)
        later = np.maximum.accumulate(steps[::-1])[::-1][1:]
        risen = (self.gaps[1:-1] - self.gaps[0]) / (self.gaps.max() - self.gaps[0])
        is_corner = (steps[:-1] > _P.corner * np.maximum(later, self.errors[1:-1])) & (risen > _P.corner_rise)
        return int(self.sizes[1:-1][is_corner][-1]) if is_corner.any() else None


def gap_statistic(points: Floats, sizes: Sequence[int], seed: int) -> Gap:
    """`points` is points × dimensions, not all equal; `sizes` rise, and stay below the number of points."""
    random, low, high = np.random.default_rng(seed), points.min(0), points.max(0)
    references = np.array(
        [_log_dispersions(random.uniform(low, high, points.shape), sizes, seed) for _ in range(_P.references)]
    )
    errors = np.sqrt(1 + 1 / _P.references) * references.std(0)
    return Gap(np.array(sizes), _log_dispersions(points, sizes, seed), references.mean(0), errors)


def _log_dispersions(points: Floats, sizes: Sequence[int], seed: int) -> Floats:
    centred = points - points.mean(0)
    whole = np.square(centred).sum(dtype=np.float64)
    means = KMeans(centred * np.sqrt(len(points) / whole), seed, cosine=False)
    clusters, shares = means.fit(1, 1), []
    for size in sizes:
        clusters = means.refine(means.grow(clusters, size), _P.steps)
        shares.append(clusters.distances.mean(dtype=np.float64))
    logs: Floats = np.log(whole * np.maximum(shares, _P.least_dispersion))
    return logs

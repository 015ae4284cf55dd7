"""k-means++ by cosine or Euclidean distance, and the elbow of its heterogeneity."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints


class KMeansParameters:
    trials = 12  # candidates for each new centre, of which the best is kept
    mini_batch = 1_000
    # The curve has a corner where a step is this many times any later one, with at least so many later ones.
    corner, after_a_corner = 4, 3
    slight_fall = 0.01  # in log heterogeneity; below it, steps differ by luck
    sharp = 0.08  # the fall after the bend over that before; planted clusters give 0.05, real posts 0.12 up


_P = KMeansParameters


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def sums_by(labels: Ints, points: Floats, count: int) -> Floats:
    """count × dimensions: the sum of the points that bear each label."""
    members = (np.ones(len(labels), points.dtype), labels, np.arange(len(labels) + 1))
    sums: Floats = sparse.csc_array(members, shape=(count, len(labels))) @ points
    return sums


def best_pairs(likeness: Floats, least: float) -> list[tuple[int, int]]:
    """Pairs rows with columns, the most alike first, while their likeness is at least `least`."""
    likeness, pairs = likeness.copy(), []
    while likeness.size and likeness.max() >= least:
        row, column = divmod(int(likeness.argmax()), likeness.shape[1])
        pairs.append((row, column))
        likeness[row], likeness[:, column] = -np.inf, -np.inf
    return pairs


@dataclass(frozen=True)
class Clusters:
    centres: Floats  # clusters × dimensions
    labels: Ints  # points
    distances: Floats  # points: to their centre; the cosine distance, or the squared Euclidean


@dataclass(frozen=True)
class Curve:
    sizes: Ints
    heterogeneity: Floats  # the sum of squared distances at each size
    centres: list[Floats]

    @property
    def elbow(self) -> int:
        return int(self.sizes[self._corner or self._bend])

    @property
    def is_sharp(self) -> bool:
        """Whether there is a corner, or doubling the size gains far less after the bend than before."""
        rows = [0, self._bend, -1]
        fall_before, fall_after = -np.diff(self.heterogeneity[rows])
        before, after = np.diff(np.log(self.sizes[rows]))
        return bool(self._corner or fall_after * before < _P.sharp * fall_before * after)

    @property
    def depths(self) -> Floats:
        """How far the curve lies below the line between its ends, at each size."""
        line: Floats = np.interp(self.sizes, self.sizes[[0, -1]], self.heterogeneity[[0, -1]])
        return line - self.heterogeneity

    @property
    def _bend(self) -> int:
        return int(self.depths.argmax())

    @property
    def _corner(self) -> int | None:
        """The row whose step down dwarfs every later one. With many clusters, it lies beyond the bend."""
        falls = -np.diff(np.log(self.heterogeneity + 1e-9)) / np.diff(self.sizes)
        rows = range(max(self._bend, 1), len(falls) - _P.after_a_corner)
        ratios = {row: falls[row - 1] / max(falls[row:].max(), _P.slight_fall) for row in rows}
        return max((row for row in rows if ratios[row] > _P.corner), key=ratios.__getitem__, default=None)

    def centres_at(self, size: int) -> Floats:
        return self.centres[int(np.searchsorted(self.sizes, size))]


class KMeans:
    """Clusterings of one set of points (points × dimensions)."""

    def __init__(self, points: Floats, seed: int, cosine: bool = True) -> None:
        self._points = (unit(points) if cosine else points).astype(np.float32)
        self._squares = np.einsum("ij,ij->i", self._points, self._points)
        self._cosine = cosine
        self._random = np.random.default_rng(seed)

    def fit(self, size: int, steps: int = 20) -> Clusters:
        """Gives fewer clusters than asked for if there are fewer distinct points."""
        first = self._points[self._random.integers(len(self._points), size=1)]
        return self.refine(self.grow(self.assign(first), size), steps)

    def curve(self, largest: int, steps: int = 2) -> Curve:
        """Tries every size up to 24, then ever fewer of them, up to `largest`. Each starts from the last."""
        fits = [self.fit(1, 1)]
        while (size := len(fits[-1].centres)) < largest:
            fit = self.refine(self.grow(fits[-1], min(size + max(size // 12, 1), largest)), steps)
            if len(fit.centres) <= size:
                break
            fits.append(fit)
        power = 2 if self._cosine else 1
        return Curve(
            np.array([len(fit.centres) for fit in fits]),
            np.array([np.sum(fit.distances**power, dtype=np.float64) for fit in fits]),
            [fit.centres for fit in fits],
        )

    def assign(self, centres: Floats) -> Clusters:
        distances = self._distances(centres)
        labels = distances.argmin(1)
        return Clusters(centres, labels, np.maximum(distances[np.arange(len(labels)), labels], 0))

    def refine(self, centres: Floats, steps: int) -> Clusters:
        """Lloyd's steps. A centre that is left with no point is dropped."""
        clusters = self.assign(centres)
        for _ in range(steps):
            counts = np.bincount(clusters.labels).astype(np.float32)
            means = sums_by(clusters.labels, self._points, len(counts))[counts > 0] / counts[counts > 0, None]
            before, clusters = clusters, self.assign(unit(means) if self._cosine else means)
            if np.array_equal(before.labels, clusters.labels):
                break
        return clusters

    def follow(self, centres: Floats) -> Clusters:
        """One pass of mini-batch k-means: each centre becomes the running mean of the points that it wins."""
        centres, counts = centres.copy(), np.ones((len(centres), 1), np.float32)
        for start in range(0, len(self._points), _P.mini_batch):
            batch = slice(start, start + _P.mini_batch)
            labels = self._distances(centres, batch).argmin(1)
            won = np.bincount(labels, minlength=len(centres))[:, None]
            counts += won
            centres += (sums_by(labels, self._points[batch], len(centres)) - won * centres) / counts
            centres = unit(centres) if self._cosine else centres
        return self.assign(centres)

    def grow(self, clusters: Clusters, size: int) -> Floats:
        """The centres, with more added by greedy k-means++ until there are `size`."""
        centres, nearest = list(clusters.centres), clusters.distances
        while len(centres) < size and nearest.max() > 1e-5:
            odds = np.cumsum(nearest, dtype=np.float64)
            trials = self._points[np.searchsorted(odds, self._random.random(_P.trials) * odds[-1])]
            outcomes = np.clip(self._distances(trials).T.copy(), 0, nearest)
            best = outcomes.sum(1).argmin()
            centres.append(trials[best])
            nearest = outcomes[best]
        return np.array(centres)

    def _distances(self, centres: Floats, rows: slice = slice(None)) -> Floats:
        """points × centres"""
        if self._cosine:
            products: Floats = self._points[rows] @ centres.T
            return np.subtract(1, products, out=products)
        distances: Floats = self._points[rows] @ (-2 * centres.T)
        distances += np.einsum("ij,ij->i", centres, centres)
        distances += self._squares[rows, None]
        return distances

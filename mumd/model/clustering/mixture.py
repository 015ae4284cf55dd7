"""A mixture of Gaussians with diagonal covariances, fitted by batch or stepwise EM."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import sums_by, unit
from mumd.model.jit import kernel

VARIANCE_FLOOR = 1e-6  # added to every variance, as scikit-learn does
_LEAST_COUNT = 1e-6  # a component that wins nothing keeps its place and stays finite
_LEAST_LOG = -40.0  # smaller shares would become denormal numbers, which are slow
_CHUNK = 20_000  # points at a time, to bound memory


@dataclass(frozen=True)
class Mixture:
    counts: Floats  # components: the points that each explains, decayed
    means: Floats  # components × dimensions
    spreads: Floats  # components × dimensions: the variance of its own points
    pooling: float  # how far each component's variances are drawn towards those of all, from 0 to 1

    @staticmethod
    def start(points: Floats, labels: Ints, pooling: float) -> "Mixture":
        """From hard clusters: their shares, means and variances."""
        labels = np.unique(labels, return_inverse=True)[1]
        counts = np.bincount(labels).astype(np.float64)
        means = sums_by(labels, points, len(counts)) / counts[:, None]
        squares = sums_by(labels, np.square(points), len(counts)) / counts[:, None]
        return Mixture(counts, means, np.maximum(squares - means**2, 0), pooling)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: Ints) -> "Mixture":
        return Mixture(self.counts[rows], self.means[rows], self.spreads[rows], self.pooling)

    @property
    def shares(self) -> Floats:
        shares: Floats = self.counts / self.counts.sum()
        return shares

    @property
    def variances(self) -> Floats:
        pooled: Floats = self.shares @ self.spreads
        return self.pooling * pooled + (1 - self.pooling) * self.spreads + VARIANCE_FLOOR

    def responsibilities(self, points: Floats, temperature: float = 1.0) -> Floats:
        """points × components; each row adds up to 1."""
        logs = self._log_odds(points)
        logs -= logs.max(1, keepdims=True)
        logs /= temperature
        shares: Floats = np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs)
        shares /= shares.sum(1, keepdims=True)
        return shares

    def likeliest(self, points: Floats) -> Ints:
        components: Ints = self._log_odds(points).argmax(1)
        return components

    def strongest(
        self, points: Floats, few: int, temperature: float, least: float
    ) -> tuple[Ints, Floats, Floats]:
        """Each point's likeliest components and their responsibilities (points × few), and its fit.

        Those under `least` times the strongest become -1 and 0, and the rest add up to 1. The fit is the
        cosine between the point and the strongest's mean.
        """
        components, weights = np.empty((len(points), few), np.int32), np.empty((len(points), few), np.float32)
        _keep_strongest(self._log_odds(points), float(temperature), least, components, weights)
        fit = np.einsum("ij,ij->i", points, self._directions[components[:, 0]])
        return components, weights, fit / np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-12)

    def with_component(self, mean: Floats, count: float) -> "Mixture":
        means, spreads = np.vstack([self.means, mean]), np.vstack([self.spreads, self.shares @ self.spreads])
        return Mixture(np.append(self.counts, count), means, spreads, self.pooling)

    def step(self, points: Floats, keep: float = 0.0) -> "Mixture":
        """One step of EM, in which the points seen before count `keep` times as much as they did."""
        old = (keep * self.counts + _LEAST_COUNT)[:, None]
        counts, sums, squares = old.copy(), old * self.means, old * (self.spreads + self.means**2)
        for start in range(0, len(points), _CHUNK):
            chunk = points[start : start + _CHUNK]
            shares = self.responsibilities(chunk).T
            counts += shares.sum(1, keepdims=True)
            sums += shares @ chunk
            squares += shares @ np.square(chunk)
        means = sums / counts
        spreads = np.maximum(squares / counts - means**2, 0)
        return replace(self, counts=counts[:, 0], means=means, spreads=spreads)

    def fit(self, points: Floats, steps: int = 100, tolerance: float = 1e-3) -> "Mixture":
        """Batch EM, until a step changes the components' shares by less than `tolerance` in all."""
        mixture = self
        for _ in range(steps):
            before, mixture = mixture, mixture.step(points)
            if np.abs(mixture.shares - before.shares).sum() < tolerance:
                break
        return mixture

    def _log_odds(self, points: Floats) -> Floats:
        """points × components: the log of prior times density, up to a term that all components share."""
        linear, quadratic, constant = self._coefficients
        logs: Floats = points @ linear
        if self.pooling < 1:
            logs += np.square(points) @ quadratic
        logs += constant
        return logs

    @cached_property
    def _directions(self) -> Floats:
        return unit(self.means).astype(np.float32)

    @cached_property
    def _coefficients(self) -> tuple[Floats, Floats, Floats]:
        precisions = 1 / self.variances
        constant = np.log(self.shares) + (np.log(precisions) - self.means**2 * precisions).sum(1) / 2
        linear, quadratic = (self.means * precisions).T, -precisions.T / 2
        return linear.astype(np.float32), quadratic.astype(np.float32), constant.astype(np.float32)


@kernel
def _keep_strongest(logs: Floats, temperature: float, least: float, best: Ints, weights: Floats) -> None:
    few = best.shape[1]
    for point in range(len(logs)):
        top = logs[point, 0]
        for component in range(logs.shape[1]):
            top = max(top, logs[point, component])
        bar = np.float32(top + temperature * np.log(least))
        for place in range(few):
            best[point, place], weights[point, place] = -1, 0
        for component in range(logs.shape[1]):
            if logs[point, component] >= bar:
                weight, place = np.float32(np.exp((logs[point, component] - top) / temperature)), few
                while place and weights[point, place - 1] < weight:
                    place -= 1
                    if place + 1 < few:
                        best[point, place + 1] = best[point, place]
                        weights[point, place + 1] = weights[point, place]
                if place < few:
                    best[point, place], weights[point, place] = component, weight
        total = np.float32(0)
        for place in range(few):
            total += weights[point, place]
        for place in range(few):
            weights[point, place] /= total

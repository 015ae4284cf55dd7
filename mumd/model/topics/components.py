"""Where each topic lies in the embedding's space, and the id that it bears."""

from dataclasses import dataclass, replace

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import sums_by
from mumd.model.clustering.mixture import Mixture
from mumd.model.parts import Part

_MOST_DORMANT = 200  # beyond this, the longest dormant can no longer wake
_FEW_POSTS = 3  # a topic with about this many posts in the sample follows them only half way at a swap
_RIDGE = 1.0  # in posts: a direction that no post takes is left as it is


@dataclass(frozen=True)
class Components:
    mixture: Mixture
    ids: Ints  # active topics: the id of each component
    anchors: Floats  # active topics × dimensions: each one's first mean, which is what its id means
    dormant_ids: Ints  # dormant topics, the longest dormant first
    dormant_means: Floats  # dormant topics × dimensions: their anchors

    @staticmethod
    def start(mixture: Mixture, ids: Ints) -> "Components":
        return Components(mixture, ids, mixture.means, ids[:0], mixture.means[:0])

    def __len__(self) -> int:
        return len(self.ids)

    def row_of(self, topic: int) -> int:
        return int(np.flatnonzero(self.ids == topic)[0])

    def step(self, points: Floats, keep: float) -> "Components":
        """A step of EM, with the anchors as a prior that weighs as much as the posts.

        So a mean goes at most half way to where its posts have gone, and an id keeps its meaning. Posts
        that go further become a new topic.
        """
        mixture = self.mixture.step(points, keep)
        means = keep * mixture.means + (1 - keep) * self.anchors
        return replace(self, mixture=replace(mixture, means=means))

    def with_anchor(self, topic: int, mean: Floats, count: float) -> "Components":
        """The topic starts again from this mean."""
        counts, means, anchors = self.mixture.counts.copy(), self.mixture.means.copy(), self.anchors.copy()
        row = self.row_of(topic)
        counts[row], means[row], anchors[row] = count, mean, mean
        return replace(self, mixture=replace(self.mixture, counts=counts, means=means), anchors=anchors)

    def with_topic(self, topic: int, mean: Floats, anchor: Floats, count: float) -> "Components":
        dormant = self.dormant_ids != topic
        return Components(
            self.mixture.with_component(mean, count),
            np.append(self.ids, topic),
            np.vstack([self.anchors, anchor]),
            self.dormant_ids[dormant],
            self.dormant_means[dormant],
        )

    def without(self, topics: list[int]) -> "Components":
        rows, dormant = np.flatnonzero(~np.isin(self.ids, topics)), ~np.isin(self.dormant_ids, topics)
        return Components(
            self.mixture[rows],
            self.ids[rows],
            self.anchors[rows],
            self.dormant_ids[dormant],
            self.dormant_means[dormant],
        )

    def with_dormant(self, topic: int) -> "Components":
        anchor = self.anchors[self.row_of(topic)]
        return replace(
            self.without([topic]),
            dormant_ids=np.append(self.dormant_ids, topic)[-_MOST_DORMANT:],
            dormant_means=np.vstack([self.dormant_means, anchor])[-_MOST_DORMANT:],
        )

    def carried_over(self, old: Floats, new: Floats) -> "Components":
        """Moves each topic as its posts moved, given the same posts' vectors in two embeddings.

        A linear map moves the whole space, topics without posts included. What it misses is added by topic.
        """
        ridge = _RIDGE * np.eye(old.shape[1])
        linear = np.linalg.solve(old.T @ old + ridge, old.T @ new + ridge)
        active = self.mixture.likeliest(old)
        sizes = np.bincount(active, minlength=len(self))[:, None]
        shifts = sums_by(active, new - old @ linear.astype(np.float32), len(self)) / (sizes + _FEW_POSTS)
        means = self.mixture.means @ linear + shifts
        spread = np.square(new - means.astype(np.float32)[active]).mean(0, np.float64)
        return replace(
            self,
            mixture=replace(self.mixture, means=means, spreads=np.tile(spread, (len(self), 1))),
            anchors=self.anchors @ linear + shifts,
            dormant_means=self.dormant_means @ linear,
        )

    def save(self) -> Part:
        arrays = {name: getattr(self.mixture, name) for name in _MIXTURE}
        arrays |= {name: getattr(self, field) for name, field in _OWN.items()}
        return Part({name: array.copy() for name, array in arrays.items()})

    @staticmethod
    def load(part: Part, pooling: float) -> "Components":
        counts, means, spreads = (part.arrays[name] for name in _MIXTURE)
        return Components(Mixture(counts, means, spreads, pooling), *(part.arrays[name] for name in _OWN))


_MIXTURE = ("counts", "means", "spreads")
_OWN = {
    "ids": "ids",
    "anchors": "anchors",
    "sleeper_ids": "dormant_ids",
    "sleepers": "dormant_means",
}  # as stored

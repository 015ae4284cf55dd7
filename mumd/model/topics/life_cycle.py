"""Splits, merges, dormancy and waking."""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import best_pairs, unit
from mumd.model.clustering.mixture import Mixture
from mumd.model.topics.components import Components
from mumd.model.topics.registry import Registry
from mumd.model.topics.splits import Sample, find_splits


class LifeCycleParameters:
    usual_topics = 88  # where no elbow is sharp: more topics tell users apart better, and cost more to store
    most_topics = 256
    # A new topic must raise the mean cosine between a post and its topic by this much, or by less in
    # proportion while there are fewer topics than usual. Less brings more ids, and so less steady profiles.
    least_gain = 0.0012
    fewest_posts = 12  # of the latest, in a new topic
    fewest_authors = 2.5  # there, as a number of equally active ones, where the stream has that many
    dormant_share = 0.1  # of an average topic's
    # Cosines between two means:
    related = 0.3  # a newborn has the topic that it came from as its parent
    same_subject = 0.8  # above it a topic keeps its id, a dormant one wakes, and no new one is made
    twins = 0.9  # they merge; well above that, since a merge cannot be undone


_P = LifeCycleParameters


class LifeCycle:
    """Changes `components`, and enters each change in the registry."""

    def __init__(
        self, components: Components, registry: Registry, limit: int | None, now: float | None
    ) -> None:
        self.components = components
        self._registry, self._limit, self._now = registry, limit or _P.most_topics, now

    def review(self, latest: Sample, random: np.random.Generator) -> Components:
        self._merge_twins()
        ids, anchors, mixture = self.components.ids, self.components.anchors, self.components.mixture
        size = len(latest.points)
        splits = find_splits(latest, mixture.likeliest(latest.points), len(ids), random)
        fewest_authors = min(_P.fewest_authors, len(np.unique(latest.authors)) / 2)
        sound = (splits.posts >= _P.fewest_posts) & (splits.authors >= fewest_authors)
        least_gain = _P.least_gain * min(len(ids) / _P.usual_topics, 1)
        are_two = _cosines(splits.means[:, 0], splits.means[:, 1]) < _P.same_subject
        are_two &= sound.all(1) & (splits.gains >= least_gain)
        sums = np.einsum("ij,ijk->ik", splits.posts, splits.means)
        likeness = _cosines(sums, anchors)
        gains = np.linalg.norm(sums, axis=1) * (1 - likeness) / size
        has_moved = sound.any(1) & (likeness < _P.same_subject) & (gains >= least_gain)
        counts = splits.posts * mixture.counts.sum() / size
        for row in sorted(np.flatnonzero(are_two | has_moved).tolist(), key=lambda row: -splits.gains[row]):
            if are_two[row]:
                self._split(int(ids[row]), splits.means[row], counts[row])
            else:
                self._follow(int(ids[row]), sums[row] / splits.posts[row].sum(), counts[row].sum())
        self._retire_smallest()
        return self.components

    def _split(self, topic: int, means: Floats, counts: Floats) -> None:
        """The part that is nearer to what the id has meant keeps it, if it is near enough."""
        likeness = _cosines(means, self.components.anchors[self.components.row_of(topic)])
        near, far = np.argsort(-likeness)
        if not self._has_room(means[far], counts.min(), topic):
            return
        self._admit(means[far], counts[far], topic)
        if likeness[near] >= _P.same_subject or self._registry.is_seeded(topic):
            self.components = self.components.with_anchor(topic, means[near], counts[near])
        else:
            self._admit(means[near], counts[near], topic)
            self._make_dormant(topic, "has split in two")

    def _follow(self, topic: int, mean: Floats, count: float) -> None:
        """Posts that have left what the id has meant get a new one. The old topic returns to its anchor."""
        if self._has_room(mean, count, topic):
            before, row = self.components, self.components.row_of(topic)
            self._admit(mean, count, topic)
            self.components = self.components.with_anchor(
                topic, before.anchors[row], before.mixture.counts[row] / 2
            )

    def _has_room(self, mean: Floats, count: float, parent: int) -> bool:
        """Whether no other topic has this subject, and at the limit, whether one is far smaller."""
        mixture = self.components.mixture
        is_new = (_cosines(mixture.means[self.components.ids != parent], mean) < _P.same_subject).all()
        return bool(is_new and (len(mixture) < self._limit or count > 2 * mixture.counts.min()))

    def found(self, seeds: list[str], direction: Floats, points: Floats) -> Components:
        """A topic that stays, on the posts nearest to a codebook's words, or else the one already there."""
        mixture = self.components.mixture
        mean = points[np.argsort(-points @ direction)[: len(points) // len(mixture)]].mean(0)
        free = np.array([not self._registry.is_seeded(topic) for topic in self.components.ids.tolist()])
        likeness = _cosines(mixture.means, mean) * free
        if likeness.max() >= _P.same_subject:
            topic = int(self.components.ids[likeness.argmax()])
            self.components = self.components.with_anchor(topic, mean, mixture.counts[likeness.argmax()])
        else:
            topic = self._registry.enter(None, self._now)
            self.components = self.components.with_topic(topic, mean, mean, mixture.counts.mean())
        self._registry.seed(topic, seeds)
        return self.components

    def refit(self, fresh: Mixture, replaced: Ints) -> Components:
        """Puts fresh topics in the place of these. One that matches an old topic takes over its id."""
        old = [topic for topic in replaced.tolist() if not self._registry.is_seeded(topic)]
        anchors = self.components.anchors[[self.components.row_of(topic) for topic in old]]
        heirs = {row: old[at] for row, at in best_pairs(unit(fresh.means) @ unit(anchors).T, _P.same_subject)}
        for row, (mean, count) in enumerate(zip(fresh.means, fresh.counts, strict=True)):
            if row in heirs:
                self.components = self.components.with_anchor(heirs[row], mean, count)
            else:
                self._admit(mean, count, None)
        for topic in old:
            if topic not in heirs.values():
                self._make_dormant(topic, "has no place among the topics that more text shows")
        return self.components

    def _merge_twins(self) -> None:
        """The larger of a pair survives, and takes over the other's posts by itself."""
        ids, mixture = self.components.ids.tolist(), self.components.mixture
        means = unit(mixture.means)
        for pair in best_pairs(np.triu(means @ means.T, 1), _P.twins):
            ranked = sorted(pair, key=lambda row: (self._registry.is_seeded(ids[row]), mixture.counts[row]))
            merged, survivor = (ids[row] for row in ranked)
            both_active = merged in self.components.ids and survivor in self.components.ids
            if both_active and not self._registry.is_seeded(merged):
                self.components = self.components.without([merged])
                self._registry.record_merge(merged, survivor, self._now)

    def _retire_smallest(self) -> None:
        ids, shares = self.components.ids, self.components.mixture.shares
        for row in np.argsort(shares, kind="stable").tolist():
            has_faded = shares[row] < _P.dormant_share / len(shares)
            if (has_faded or len(self.components) > self._limit) and not self._registry.is_seeded(ids[row]):
                self._make_dormant(
                    int(ids[row]), "has few posts left" if has_faded else "has given way to a larger one"
                )

    def _admit(self, mean: Floats, count: float, parent: int | None) -> None:
        """Wakes the dormant topic that has this subject, or else gives birth to one, clear of dormancy."""
        count = max(count, 2 * _P.dormant_share * self.components.mixture.counts.mean())
        likeness = _cosines(self.components.dormant_means, mean)
        if likeness.max(initial=0) > _P.same_subject:
            row = likeness.argmax()
            topic, anchor = int(self.components.dormant_ids[row]), self.components.dormant_means[row]
            self._registry.record_waking(topic, self._now)
        else:
            source = self.components.anchors[self.components.ids == parent]
            parent = parent if (_cosines(source, mean) > _P.related).any() else None
            topic, anchor = self._registry.record_birth(parent, self._now), mean
        self.components = self.components.with_topic(topic, mean, anchor, count)

    def _make_dormant(self, topic: int, why: str) -> None:
        self.components = self.components.with_dormant(topic)
        self._registry.record_dormancy(topic, why, self._now)


def _cosines(means: Floats, others: Floats) -> Floats:
    """Of each mean with one other, or with its own row of the others."""
    cosines: Floats = (unit(means) * unit(others)).sum(1)
    return cosines

"""Birth, merging, dormancy and waking."""

from dataclasses import replace

import numpy as np

from mumd.arrays import Floats
from mumd.model.clustering.kmeans import best_pairs, unit
from mumd.model.clustering.mixture import Mixture
from mumd.model.topics.candidates import Candidate
from mumd.model.topics.components import Components
from mumd.model.topics.registry import Registry

USUAL_TOPICS = 88  # where no elbow is sharp: more topics tell users apart better, and cost more to store
MOST_TOPICS = 128
# Cosines between two means:
RELATED = 0.4  # a newborn names its nearest topic as its parent
SAME_SUBJECT = 0.75  # a dormant topic wakes rather than a new one being born
COVERED = 0.8  # an active topic will follow these posts by itself
MERGING = 0.9  # well above the others, since a merge cannot be undone
MOVED = 0.5  # with its first words; topics that still have their subject give 0.6 to 0.9
DORMANT_SHARE = 0.1  # of an average topic's
BIRTH_GAIN = 0.003  # with the usual number of topics; fewer are readier to take another
NEWBORN_CREDIT = 0.5  # a new topic starts as if it had held its share for half of the mixture's memory


class LifeCycle:
    """One review of the topics. It changes `components`, and enters each change in the register."""

    def __init__(
        self, components: Components, register: Registry, limit: int | None, now: float | None
    ) -> None:
        self.components = components
        self._registry, self._limit, self._now = register, limit or MOST_TOPICS, now

    def review(self, candidates: list[Candidate]) -> Components:
        self._merge_twins()
        known = self.components.ids
        for candidate in candidates:
            # Its gain was measured without this review's newborns, which may explain its posts as well.
            newborns = self.components.mixture.means[~np.isin(self.components.ids, known)]
            if _nearest(newborns, candidate.mean)[1] < RELATED:
                self._consider(candidate)
        shares = self.components.mixture.shares
        for topic in self.components.ids[shares < DORMANT_SHARE / len(shares)].tolist():
            self._make_dormant(topic, "has few posts left")
        return self.components

    def refit(self, fresh: Mixture) -> Components:
        """Replaces the topics by those of a fresh fit. One that matches an old topic takes over its id."""
        old = self.components
        heirs = dict(best_pairs(unit(fresh.means) @ unit(old.anchors).T, SAME_SUBJECT))
        ids = [
            old.ids[heirs[row]] if row in heirs else self._registry.record_birth(None, self._now)
            for row in range(len(fresh))
        ]
        for topic in np.setdiff1d(old.ids, ids).tolist():
            self._make_dormant(topic, "has no place among the topics that more text shows")
        anchors = fresh.means.copy()
        anchors[list(heirs)] = old.anchors[list(heirs.values())]
        return replace(self.components, mixture=fresh, ids=np.array(ids), anchors=anchors)

    def renumber_moved(self, first_words: Floats) -> Components:
        """A topic that has left its first words (active topics × dimensions) goes on under a new id.

        Anchors hold a topic within one embedding, but over many retrainings the words themselves can move.
        """
        before = self.components
        cosines = np.einsum("ij,ij->i", unit(first_words), unit(before.mixture.means))
        for row in np.flatnonzero(first_words.any(1) & (cosines < MOVED)).tolist():
            old, mean = self._registry.entries[int(before.ids[row])], before.mixture.means[row]
            if set(old.words).isdisjoint(old.first_words):
                heir = self._registry.record_birth(old.id, self._now)
                self._registry.describe(heir, old.words)
                self._registry.describe(old.id, old.first_words)
                anchor = first_words[row] * np.linalg.norm(mean)
                grown = self.components.with_topic(heir, mean, mean, before.mixture.counts[row])
                self.components = grown.with_dormant(old.id, anchor)
                self._registry.record_dormancy(old.id, "has lost its posts to another subject", self._now)
        return self.components

    def _merge_twins(self) -> None:
        """One pair a review. The larger survives, and takes over the other's posts by itself."""
        means = unit(self.components.mixture.means)
        cosines = np.triu(means @ means.T, 1)
        if cosines.max() > MERGING:
            pair = np.array(np.unravel_index(cosines.argmax(), cosines.shape))
            merged, survivor = self.components.ids[
                pair[self.components.mixture.counts[pair].argsort()]
            ].tolist()
            self.components = self.components.without([merged])
            self._registry.record_merge(merged, survivor, self._now)

    def _consider(self, candidate: Candidate) -> None:
        mixture = self.components.mixture
        nearest, cosine = _nearest(mixture.means, candidate.mean)
        if candidate.gain < BIRTH_GAIN * len(mixture) / USUAL_TOPICS or cosine > COVERED:
            return
        if NEWBORN_CREDIT * candidate.share < 2 * DORMANT_SHARE / len(mixture):
            return  # it would soon be dormant
        is_full, smallest = len(mixture) >= self._limit, mixture.counts.argmin()
        if is_full and NEWBORN_CREDIT * candidate.share < mixture.shares[smallest]:
            return
        least, parent = self.components.ids[[int(smallest), nearest]].tolist()
        count = NEWBORN_CREDIT * candidate.share * mixture.counts.sum()
        self._admit(candidate.mean, count, parent if cosine > RELATED else None)
        if is_full:
            self._make_dormant(least, "has given way to a larger one")

    def _admit(self, mean: Floats, count: float, parent: int | None) -> None:
        """Wakes the dormant topic that has this subject, or else gives birth to one."""
        row, cosine = _nearest(self.components.dormant_means, mean)
        if cosine > SAME_SUBJECT:
            topic, anchor = int(self.components.dormant_ids[row]), self.components.dormant_means[row]
            self._registry.record_waking(topic, self._now)
        else:
            topic, anchor = self._registry.record_birth(parent, self._now), mean
        self.components = self.components.with_topic(topic, mean, anchor, count)

    def _make_dormant(self, topic: int, why: str) -> None:
        self.components = self.components.with_dormant(topic)
        self._registry.record_dormancy(topic, why, self._now)


def _nearest(means: Floats, mean: Floats) -> tuple[int, float]:
    cosines = np.append(unit(means) @ unit(mean), -1)
    return int(cosines.argmax()), float(cosines.max())

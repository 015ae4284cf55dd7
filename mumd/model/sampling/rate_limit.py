"""Decides which posts count towards stories, trends and drift: each text once, and no author too often.

It goes post by post, so that the size of a batch changes nothing.
"""

import numpy as np

from mumd.arrays import Keys, Mask
from mumd.model.parts import Part
from mumd.model.record_arrays import pack, unpack
from mumd.model.sampling.recent_counts import RecentCounts
from mumd.model.text.lexicon import Posts

_PERIOD = 2000  # new texts, after which the authors' counts are halved
_REMEMBERED = 1.5 * _PERIOD  # the posts that those counts stand for, on average
_LOUDEST_SHARE = 0.01  # beyond this, only a sample of an author's posts is sampled,
_AMONG_FEW = 3  # unless it is under this many times an equal share


class RateLimit:
    def __init__(self) -> None:
        self._texts, self._authors = RecentCounts(), RecentCounts()
        self._posts, self._loudest = 0, _LOUDEST_SHARE

    def sample(self, posts: Posts) -> Mask:
        sampled: Mask = self._texts.are_new(posts.fingerprints)
        new = np.flatnonzero(sampled)
        for rows in np.split(new, range(_PERIOD - self._posts, len(new), _PERIOD)):
            sampled[rows] = self._cap(posts.authors[rows], posts.fingerprints[rows])
        return sampled

    def _cap(self, authors: Keys, fingerprints: Keys) -> Mask:
        uniform = (fingerprints >> np.uint64(16)).astype(np.uint16) / 2**16
        sampled: Mask = uniform * self._authors.add(authors) < self._loudest * _REMEMBERED
        self._posts += len(authors)
        if self._posts == _PERIOD:
            self._posts, self._loudest = 0, max(_LOUDEST_SHARE, _AMONG_FEW / len(self._authors.counts))
            self._authors.halve()
        return sampled

    def save(self) -> Part:
        facts = {"posts": self._posts, "loudest": self._loudest}
        return Part(pack("texts", self._texts.cells) | pack("authors", self._authors.cells), facts)

    def restore(self, part: Part) -> None:
        unpack("texts", self._texts.cells, part.arrays)
        unpack("authors", self._authors.cells, part.arrays)
        self._posts, self._loudest = part.facts["posts"], part.facts["loudest"]

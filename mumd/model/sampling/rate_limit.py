"""Samples a stream for stories, trends and drift: each text once, and each author within the cap.

It goes post by post, so that the size of a batch changes nothing.
"""

import numpy as np

from mumd.arrays import Keys, Mask
from mumd.model.parts import Part
from mumd.model.record_arrays import pack, unpack
from mumd.model.sampling.author_cap import SamplingParameters, author_cap
from mumd.model.sampling.recent_counts import RecentCounts
from mumd.model.text.lexicon import Posts

_WINDOW = SamplingParameters.window


class RateLimit:
    def __init__(self) -> None:
        self._texts, self._authors = RecentCounts(), RecentCounts()
        self._posts, self._cap = 0, SamplingParameters.first_cap

    def sample(self, posts: Posts) -> Mask:
        sampled = self._texts.are_new(posts.fingerprints)
        new = np.flatnonzero(sampled)
        for rows in np.split(new, range(_WINDOW - self._posts, len(new), _WINDOW)):
            sampled[rows] = self._within_cap(posts.authors[rows], posts.fingerprints[rows])
        return sampled

    def _within_cap(self, authors: Keys, fingerprints: Keys) -> Mask:
        """A post is kept with probability cap / its author's recent posts."""
        uniform = (fingerprints >> np.uint64(16)).astype(np.uint16) / 2**16
        kept: Mask = uniform * self._authors.add(authors) < self._cap
        self._posts += len(authors)
        if self._posts == _WINDOW:
            self._posts, self._cap = 0, author_cap(self._authors.counts, SamplingParameters.for_words)
            self._authors.halve()
        return kept

    def save(self) -> Part:
        arrays = pack("texts", self._texts.cells) | pack("authors", self._authors.cells)
        return Part(arrays, {"posts": self._posts, "cap": self._cap})

    def restore(self, part: Part) -> None:
        unpack("texts", self._texts.cells, part.arrays)
        unpack("authors", self._authors.cells, part.arrays)
        self._posts, self._cap = part.facts["posts"], part.facts["cap"]

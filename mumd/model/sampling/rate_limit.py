"""Decides which posts count towards stories, trends and drift: each text once, and no author too often.

It goes post by post, so that the size of a batch changes nothing.
"""

import numpy as np

from mumd.arrays import Keys, Mask
from mumd.model.parts import Part
from mumd.model.record_arrays import pack, unpack
from mumd.model.sampling.recent_counts import count_repeats, halve, keys_in, repeats_table
from mumd.model.text.lexicon import Posts

_PERIOD = 2000  # new texts, after which the authors' counts are halved
_REMEMBERED = 1.5 * _PERIOD  # the posts that those counts stand for, on average
_LOUDEST_SHARE = 0.01  # beyond this, only a sample of an author's posts is heard,
_AMONG_FEW = 3  # unless it is under this many times an equal share


class RateLimit:
    def __init__(self) -> None:
        self._texts, self._authors = repeats_table(), repeats_table()
        self._posts, self._loudest = 0, _LOUDEST_SHARE

    def hear(self, posts: Posts) -> Mask:
        heard: Mask = count_repeats(self._texts, posts.fingerprints) == 0
        new = np.flatnonzero(heard)
        for rows in np.split(new, range(_PERIOD - self._posts, len(new), _PERIOD)):
            heard[rows] = self._sample(posts.authors[rows], posts.fingerprints[rows])
        return heard

    def _sample(self, authors: Keys, fingerprints: Keys) -> Mask:
        lots = (fingerprints >> np.uint64(16)).astype(np.uint16) / 2**16
        heard: Mask = lots * count_repeats(self._authors, authors) < self._loudest * _REMEMBERED
        self._posts += len(authors)
        if self._posts == _PERIOD:
            self._posts, self._loudest = 0, max(_LOUDEST_SHARE, _AMONG_FEW / keys_in(self._authors))
            halve(self._authors)
        return heard

    def save(self) -> Part:
        facts = {"posts": self._posts, "loudest": self._loudest}
        return Part(pack("texts", self._texts) | pack("authors", self._authors), facts)

    def restore(self, part: Part) -> None:
        unpack("texts", self._texts, part.arrays)
        unpack("authors", self._authors, part.arrays)
        self._posts, self._loudest = part.facts["posts"], part.facts["loudest"]

"""The clusters' counts of terms, held by term: each lists the few clusters that use it most.

So a post meets only the clusters with which it shares a term, however many there are.
"""

from typing import Any

import numpy as np

from mumd.arrays import Ints, grown
from mumd.model.jit import kernel
from mumd.model.record_arrays import Arrays, pack, records, unpack

WIDTH = 8  # 16 did no better, and with 8 a term's record fills one cache line
_TERMS_SAVED = 20_000  # the commonest, besides those in use; the rest are too rare to need a count


class InvertedIndex:
    def __init__(self) -> None:
        self.terms = records(
            1,
            counts=(np.float32, WIDTH),  # 0 in the places beyond `listed`
            keys=(np.uint16, WIDTH),  # the clusters' slots
            listed=np.int64,
            posts=np.float32,  # that held the term,
            tagged=np.float32,  # and that held it as a hashtag
        )
        self.used: Ints = np.zeros(0, np.uint32)  # the terms that list any cluster, then spare room
        # Forward decay: a new post adds a growing increment to its cluster's recent count.
        self.totals = records(1, posts=np.float64, used=np.int64, increment=np.float64)
        self.totals["increment"] = 1

    @property
    def in_use(self) -> Ints:
        return self.used[: self.totals["used"][0]]

    @property
    def posts(self) -> float:
        return float(self.totals["posts"][0])

    def make_room(self, terms: int) -> None:
        self.terms, self.used = grown(self.terms, terms), grown(self.used, terms)

    def halve_frequencies(self) -> None:
        self.terms["posts"] /= 2
        self.terms["tagged"] /= 2
        self.totals["posts"] /= 2

    def worth_saving(self, wanted: Ints) -> Ints:
        """The numbers of the terms to save, those in use first."""
        used, posts = self.in_use, self.terms["posts"].copy()
        least = np.sort(posts)[-_TERMS_SAVED] if len(posts) > _TERMS_SAVED else 0
        others = posts > least
        others[wanted], others[used] = True, False
        return np.concatenate([used, np.flatnonzero(others)])

    def save(self, chosen: Ints) -> Arrays:
        terms = self.terms.take(chosen)
        terms["keys"] *= terms["counts"] > 0
        return pack("terms", terms) | pack("totals", self.totals)

    def restore(self, arrays: Arrays, numbers: Ints) -> None:
        terms = self.terms[numbers]
        unpack("terms", terms, arrays)
        unpack("totals", self.totals, arrays)
        self.terms[numbers], self.used[: len(numbers)] = terms, numbers


@kernel
def tally(entry: Any, key: int | np.int64, amount: float) -> None:
    """Adds to a key's count in a record of `keys` and `counts`. A new key takes the place of the least."""
    least = np.int32(1 << 30)
    for place in range(WIDTH):  # without a branch: floats above zero sort as their bits do
        bits = np.float32(entry["counts"][place]).view(np.int32) >> 1 & -WIDTH
        least = min(least, np.int32(place + (-WIDTH if (entry["keys"][place] == key) & (bits > 0) else bits)))
    chosen = least & WIDTH - 1
    entry["keys"][chosen], entry["counts"][chosen] = key, entry["counts"][chosen] * (least < 0) + amount
    entry["listed"] = max(entry["listed"], chosen + 1)

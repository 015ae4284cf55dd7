"""The clusters' word counts, held by term: each term lists the few clusters that use it most.

So a post meets only the clusters with which it shares a term, however many there are.
"""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.currents.tables import Arrays, Records, grown, pack, records, unpack
from mumd.model.jit import kernel

WIDTH = 8  # clusters for each term; 16 did no better
_TERMS_SAVED = 30_000  # the commonest, besides those in use; the rest are too rare to need a count


class Index:
    def __init__(self) -> None:
        # By term: the posts that held it, those that held it as a hashtag, and the clusters that it lists.
        self.terms = records(0, posts=np.float32, tagged=np.float32, listed=np.int32)
        self.slots: Ints = np.zeros((0, WIDTH), np.uint16)
        self.counts: Floats = np.zeros((0, WIDTH), np.float32)
        self.used: Ints = np.zeros(0, np.uint32)  # the terms that list any cluster, then spare room
        self.totals = records(1, posts=np.float64, used=np.int64)

    @property
    def arrays(self) -> tuple[Records, Ints, Floats, Ints, Records]:
        return self.terms, self.slots, self.counts, self.used, self.totals

    def make_room(self, terms: int) -> None:
        self.terms, self.slots, self.counts, self.used = (grown(table, terms) for table in self.arrays[:4])

    def halve_frequencies(self) -> None:
        self.terms["posts"] /= 2
        self.terms["tagged"] /= 2
        self.totals["posts"] /= 2

    def worth_saving(self, wanted: Ints) -> Ints:
        """The numbers of the terms to save, those in use first."""
        used, posts = self.used[: self.totals["used"][0]], self.terms["posts"]
        common = np.flatnonzero(posts > 0)
        if len(common) > _TERMS_SAVED:
            common = common[posts[common] > np.partition(posts[common], -_TERMS_SAVED)[-_TERMS_SAVED]]
        others = np.zeros(len(posts), np.bool_)
        others[common] = others[wanted] = True
        others[used] = False
        return np.concatenate([used, np.flatnonzero(others)])

    def save(self, chosen: Ints) -> Arrays:
        used = chosen[: self.totals["used"][0]]
        listed = np.arange(WIDTH) < self.terms["listed"][used, None]
        entries = {"slots": self.slots.take(used, 0)[listed], "counts": self.counts.take(used, 0)[listed]}
        return entries | pack("terms", self.terms.take(chosen)) | pack("totals", self.totals)

    def restore(self, arrays: Arrays, numbers: Ints) -> None:
        terms = self.terms[numbers]
        unpack("terms", terms, arrays)
        unpack("totals", self.totals, arrays)
        self.terms[numbers], self.used[: len(numbers)] = terms, numbers
        rows, places = np.nonzero(np.arange(WIDTH) < terms["listed"][:, None])
        self.slots[numbers[rows], places] = arrays["slots"]
        self.counts[numbers[rows], places] = arrays["counts"]


@kernel
def add(slots: Ints, counts: Floats, row: int, listed: int, slot: int, amount: float) -> int:
    """Adds to a slot's count in a row. In a full row it replaces the least. Returns the row's new length."""
    for place in range(listed):
        if slots[row, place] == slot:
            counts[row, place] += amount
            return listed
    place = listed
    if listed == slots.shape[1]:
        place = 0
        for other in range(1, listed):
            if counts[row, other] < counts[row, place]:
                place = other
        listed -= 1
    slots[row, place], counts[row, place] = slot, amount
    return listed + 1

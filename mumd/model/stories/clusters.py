"""Clusters of posts that use the same terms. One with several authors is a story.

Each has a slot, which is used again once it has ended or merged. Time is counted in heard posts alone, so
neither batches, dates nor copies of a text change what is learned.
"""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.record_arrays import Arrays, clear, pack, records, unpack
from mumd.model.sampling.recent_counts import halve, repeats_table
from mumd.model.stories import maintenance
from mumd.model.stories.inverted_index import WIDTH, Index
from mumd.model.stories.matching import DOUBT, match
from mumd.model.stories.terms import MOST_TERMS, Bags

SLOTS = 4096
ROUND = 1000  # heard posts between two tidyings
_HALF_LIFE = 5000  # heard posts
_LEAST_MASS = 0.8  # a lone post waits at least a round for company
_FADED = 1 / 16  # of its peak: the story is over, and must not drift into another under the same id
_FREQUENCY_POSTS = 200_000  # frequencies are halved at this total; they must outlast any story


@dataclass(frozen=True)
class Survey:
    squares: Floats  # slots: the squared length of each cluster's term weights
    top: Ints  # slots × TOP_TERMS: its heaviest terms, then NO_TERM
    weights: Floats


class StoryClusters:
    def __init__(self) -> None:
        self.index = Index()
        self.learned = 0  # heard posts in this round
        self._table = records(
            SLOTS,
            mass=np.float32,  # the posts that it learned from, decayed slowly
            heat=np.float32,  # and decayed fast
            voices=np.uint64,  # a bit for each of their authors
            peak=np.float32,  # its highest mass
            lessons=np.int32,  # those of this round
            drawn=np.int64,  # all the posts that it matched, halved each round like their authors' turns
        )
        self._turns = repeats_table()
        self._free: Ints = np.arange(SLOTS)
        self._odds, self._rivals = np.ones(SLOTS), np.empty(MOST_TERMS * WIDTH + 1, np.uint16)

    @property
    def are_stories(self) -> Mask:
        are_stories: Mask = np.bitwise_count(self._table["voices"]) >= 3
        return are_stories

    @property
    def near_peak(self) -> Mask:
        near_peak: Mask = 2 * self._table["mass"] > self._table["peak"]
        return near_peak

    def match(self, bags: Bags, rows: slice, authors: Keys, heard: Mask | None) -> Ints:
        """posts × 2: each one's own cluster, and the story that suits it best. Either may be NO_SLOT.

        Learns from the heard ones among these rows, which must fit in the round. With None, changes nothing.
        """
        authors, learning = authors[rows].copy(), heard is not None
        heard = np.zeros(len(authors), np.bool_) if heard is None else heard[rows]
        state = (self.index.terms, self.index.used, self.index.totals, self._table, self._turns, self._free)
        posts = (bags.bounds[rows.start :], bags.codes, authors, heard, learning)
        shrink = (1 / (self._table["mass"].astype(np.float64) + DOUBT)).astype(np.float32)
        found = np.empty((len(authors), 2), np.int64)
        self._free = self._free[match(*state, *posts, shrink, self._odds, self._rivals, found) :]
        self.learned += int(np.count_nonzero(heard))
        return found

    def survey(self, wanted: Mask) -> Survey:
        shape = (SLOTS, maintenance.TOP_TERMS)
        survey = Survey(np.zeros(SLOTS, np.float32), np.zeros(shape, np.uint32), np.zeros(shape, np.float32))
        floors = np.where(wanted, np.float32(0), np.float32(np.inf))
        index = self.index
        maintenance.survey(
            index.terms, index.in_use, index.posts, floors, survey.squares, survey.top, survey.weights
        )
        return survey

    def fade(self) -> Ints:
        """Starts the next round. Returns the slots of the clusters that end."""
        table, index, keep = self._table, self.index, 0.5 ** (ROUND / _HALF_LIFE)
        table["peak"] = np.maximum(table["peak"], table["mass"])
        table["heat"] /= index.totals["warmth"][0]
        index.totals["warmth"] = 1
        table["mass"] *= keep
        masses = table["mass"].copy()
        least = max(_LEAST_MASS, np.sort(masses)[ROUND])  # the next round needs its free slots
        ending = (masses <= least) | (masses < _FADED * table["peak"])
        ended = np.flatnonzero(ending & (masses > 0))
        clear(table, ended)
        masses[ending] = np.inf
        index.totals["used"] = maintenance.forget(index.terms, index.in_use, masses, keep)
        self._free, self.learned = np.flatnonzero(ending), 0
        halve(self._turns)
        table["drawn"] >>= 1
        if index.posts > _FREQUENCY_POSTS:
            index.halve_frequencies()
        return ended

    def merge(self) -> tuple[Survey, Ints, Ints]:
        """Returns the terms of the clusters that grew, the slots that merged, and those they merged into."""
        table, index = self._table, self.index
        masses = table["mass"].copy()
        grew = (table["lessons"] > 0) & (masses > 1)
        survey, candidates, into = self.survey(grew), np.flatnonzero(grew), np.arange(SLOTS)
        candidates = candidates[np.argsort(-masses[candidates], kind="stable")]
        state = (index.terms, index.posts, masses, table["peak"].copy(), np.sqrt(survey.squares))
        dots = np.zeros(SLOTS, np.float32)
        maintenance.merge(*state, survey.top, survey.weights, candidates, dots, into)
        merged = np.flatnonzero(into != np.arange(SLOTS))
        into = into[merged]
        for field in ("mass", "heat", "drawn"):
            np.add.at(table[field], into, table[field][merged])
        np.bitwise_or.at(table["voices"], into, table["voices"][merged])
        clear(table, merged)  # their slots are free once their terms are forgotten
        table["lessons"] = 0
        return survey, merged, into

    def save(self) -> Arrays:
        progress = {"free": self._free.astype(np.uint16), "learned": np.array([self.learned])}
        return pack("clusters", self._table) | pack("turns", self._turns) | progress

    def restore(self, arrays: Arrays) -> None:
        unpack("clusters", self._table, arrays)
        unpack("turns", self._turns, arrays)
        self._free, self.learned = arrays["free"].astype(np.int64), int(arrays["learned"][0])

"""Clusters of posts that use the same terms. One with three authors is a story.

Each has a slot, which is used again once it has ended or merged. Time is counted in sampled posts alone, so
neither batches, dates nor copies of a text change what is learned.
"""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.record_arrays import Arrays, Records, clear, pack, records, unpack
from mumd.model.sampling.recent_counts import RecentCounts
from mumd.model.stories import maintenance, signatures
from mumd.model.stories.inverted_index import WIDTH, InvertedIndex
from mumd.model.stories.matching import match
from mumd.model.stories.parameters import STORY
from mumd.model.stories.terms import MOST_TERMS, TermSets

SLOTS = STORY.slots


@dataclass(frozen=True)
class TopTerms:
    """Term weights are tf-idf."""

    squares: Floats  # slots: the squared length of each cluster's vector of term weights
    terms: Ints  # slots × top_terms: the heaviest, then NO_TERM
    weights: Floats


class StoryClusters:
    def __init__(self) -> None:
        self.index = InvertedIndex()
        self.learned = 0  # sampled posts since the last maintenance step
        self._table = records(
            SLOTS,
            weight=np.float32,
            recent=np.float32,  # its posts, decayed fast, in units of the index's increment
            author_bits=np.uint64,  # a Bloom filter of their authors, with one hash
            peak=np.float32,  # its highest weight
            added=np.int32,  # posts since the last maintenance step
            matched=np.int64,  # all the posts that it matched, halved at each step like the author counts
        )
        self.signatures = signatures.signature_table()
        self._author_counts = RecentCounts()  # by author and slot
        self._free: Ints = np.arange(SLOTS)
        self._scratch = np.ones(SLOTS), np.empty(MOST_TERMS * WIDTH + 1, np.uint16)

    @property
    def are_stories(self) -> Mask:
        are_stories: Mask = np.bitwise_count(self._table["author_bits"]) >= 3
        return are_stories

    @property
    def _grew(self) -> Mask:
        grew: Mask = (self._table["added"] > 0) & (self._table["weight"] > 1)
        return grew

    def match(self, sets: TermSets, rows: slice, authors: Keys, sampled: Mask | None) -> Ints:
        """posts × 2: each one's own cluster, and the story that suits it best. Either may be NO_SLOT.

        Learns from the sampled rows, which must not pass the next maintenance step. With None, from none.
        """
        authors, learning, index = authors[rows].copy(), sampled is not None, self.index
        sampled = np.zeros(len(authors), np.bool_) if sampled is None else sampled[rows]
        state = (index.terms, index.used, index.totals, self._table, self.signatures)
        posts = (sets.bounds[rows.start :], sets.codes, authors, sampled, learning)
        inverse = (1 / (self._table["weight"].astype(np.float64) + STORY.weight_prior)).astype(np.float32)
        found = np.empty((len(authors), 2), np.int64)
        self._free = self._free[
            match(*state, self._author_counts.cells, self._free, *posts, inverse, *self._scratch, found) :
        ]
        self.learned += int(np.count_nonzero(sampled))
        return found

    def fit(self, sets: TermSets, rows: slice, slots: Ints) -> Floats:
        """The cosine with the signature, weighted towards the time when a story is at its largest."""
        fit = np.empty(len(slots), np.float32)
        signatures.cosines(self.signatures, slots, sets.bounds[rows.start :], sets.codes, fit)
        fit *= np.log1p(self._table["weight"][slots])
        return fit

    def current_signatures(self, slots: Ints) -> Records:
        """A copy, in which these slots' signatures include the posts since the last maintenance step."""
        if not len(slots := slots[self._table["added"][slots] > 0]):
            return self.signatures
        current, wanted = self.signatures.copy(), np.zeros(SLOTS, np.bool_)
        wanted[slots] = True
        top = self._top_terms(wanted)
        signatures.update(current, slots, self._table["added"].copy(), top.terms, top.weights)
        return current

    def _top_terms(self, wanted: Mask) -> TopTerms:
        shape, index = (SLOTS, STORY.top_terms), self.index
        top = TopTerms(np.zeros(SLOTS, np.float32), np.zeros(shape, np.uint32), np.zeros(shape, np.float32))
        floors = np.where(wanted, np.float32(0), np.float32(np.inf))
        maintenance.rank_terms(index.terms, index.in_use, index.posts, floors, *vars(top).values())
        return top

    def decay(self) -> Ints:
        """Starts the next interval. Returns the slots of the clusters that end."""
        table, index, keep = self._table, self.index, 0.5 ** (STORY.interval / STORY.half_life)
        table["peak"] = np.maximum(table["peak"], table["weight"])
        table["recent"] /= index.totals["increment"][0]
        index.totals["increment"] = 1
        table["weight"] *= keep
        weights = table["weight"].copy()
        least = max(STORY.least_weight, np.sort(weights)[STORY.interval])  # each post may need a free slot
        ending = (weights <= least) | (weights < STORY.faded * table["peak"])
        ended = np.flatnonzero(ending & (weights > 0))
        clear(table, ended)
        weights[ending] = np.inf
        index.totals["used"] = maintenance.decay_terms(index.terms, index.in_use, weights, keep)
        self._free, self.learned = np.flatnonzero(ending), 0
        self._author_counts.halve()
        table["matched"] >>= 1
        if index.posts > STORY.frequency_window:
            index.halve_frequencies()
        return ended

    def review(self) -> tuple[TopTerms, Ints]:
        """The top terms of the clusters that grew, and the slots of those that a new event has taken over."""
        top, departed = self._top_terms(self._grew), np.zeros(SLOTS, np.bool_)
        signatures.departures(self.signatures, np.flatnonzero(self._grew), top.terms, top.weights, departed)
        return top, np.flatnonzero(departed)

    def merge(self, top: TopTerms) -> tuple[Ints, Ints]:
        """Updates the signatures first. Returns the slots that merged, and those they merged into."""
        table, index = self._table, self.index
        weights = table["weight"].copy()
        candidates, into = np.flatnonzero(self._grew), np.arange(SLOTS)
        signatures.update(
            self.signatures, candidates, table["added"].copy(), top.terms.copy(), top.weights.copy()
        )
        table["added"] = 0
        candidates = candidates[np.argsort(-weights[candidates], kind="stable")]
        state = (
            index.terms,
            self.signatures,
            index.posts,
            weights,
            table["peak"].copy(),
            np.sqrt(top.squares),
        )
        maintenance.merge(*state, top.terms, top.weights, candidates, np.zeros(SLOTS, np.float32), into)
        merged = np.flatnonzero(into != np.arange(SLOTS))
        into = into[merged]
        table["added"][merged] = self.signatures["posts"][merged]  # they count at the next step
        for field in ("weight", "recent", "added", "matched"):
            np.add.at(table[field], into, table[field][merged])
        np.bitwise_or.at(table["author_bits"], into, table["author_bits"][merged])
        clear(table, merged)  # their slots are free once the next step has dropped their terms
        return merged, into

    def save(self) -> Arrays:
        progress = {"free": self._free.astype(np.uint16), "learned": np.array([self.learned])}
        return pack("clusters", self._table) | pack("author_counts", self._author_counts.cells) | progress

    def restore(self, arrays: Arrays) -> None:
        unpack("clusters", self._table, arrays)
        unpack("author_counts", self._author_counts.cells, arrays)
        self._free, self.learned = arrays["free"].astype(np.int64), int(arrays["learned"][0])

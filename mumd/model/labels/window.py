"""Counts the terms of a sample of posts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints, Mask
from mumd.model.jit import kernel
from mumd.model.labels.counts import EVERY_POST, TermCounts, term_keys, term_of, words_of
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.labels.periods import cells_of
from mumd.model.text.lexicon import Lexicon, Posts


@dataclass(frozen=True)
class WeightedPosts:
    posts: Posts
    topics: Ints
    weights: Floats  # the posts that each one stands for

    def __len__(self) -> int:
        return len(self.topics)

    def __getitem__(self, rows: slice | Ints) -> "WeightedPosts":
        return WeightedPosts(self.posts[rows], self.topics[rows], self.weights[rows])

    @staticmethod
    def join(parts: list["WeightedPosts"]) -> "WeightedPosts":
        topics, weights = (
            np.concatenate([p.topics for p in parts]),
            np.concatenate([p.weights for p in parts]),
        )
        return WeightedPosts(Posts.join([part.posts for part in parts]), topics, weights)


class Window:
    """Most terms occur once in a topic and would never be shown, so a table of hashed counters drops them."""

    def __init__(self, sample: WeightedPosts, sizes: Floats, lexicon: Lexicon) -> None:
        """`sizes` has, by topic, all the posts that it has had."""
        posts, self._sample = sample.posts, sample
        terms, rows = np.empty((2, 2 * len(posts.words) + len(posts)), np.int64)
        count = _list_terms(posts.bounds, posts.words, lexicon.content, _P.most_terms_per_post, terms, rows)
        terms, rows = terms[:count], rows[:count]
        self._bits = max(count.bit_length() + 1, 16)
        self._overall = np.bincount(self._slots(terms, len(posts)), sample.weights[rows], 1 << self._bits)

        # A topic that has only a few posts in all must be named by words that do not recur.
        is_tiny, groups = sizes < _P.least_samples, sample.topics.astype(np.int64)[rows]
        for salt in range(2):  # the second pass drops most of those that shared a counter in the first
            slots = self._slots(terms, 2 * groups + salt)
            kept = np.flatnonzero((np.bincount(slots)[slots] > 1) | (terms == EVERY_POST) | is_tiny[groups])
            terms, groups, rows = terms[kept], groups[kept], rows[kept]
        self._rows = rows
        own, authors = sample.weights[rows].astype(np.float32), posts.authors[rows].astype(np.uint16)
        self._each = TermCounts(groups, terms, own, np.ones_like(own), own, own, authors)
        topics = self._each.summed()
        topics = topics[(topics.samples > 1) | (topics.terms == EVERY_POST) | is_tiny[topics.groups]]
        self.topics = replace(topics, overall=self.overall(topics.terms))

    def _slots(self, terms: Ints, groups: Ints | int) -> Ints:
        return (term_keys(terms, groups) >> 64 - self._bits).view(np.int64)

    def overall(self, terms: Ints) -> Floats:
        """The posts of any topic that have each term. Other terms may add a little."""
        return self._overall[self._slots(terms, len(self._sample))].astype(np.float32)

    def latest(self, since: float) -> TermCounts:
        """The counts of each topic's latest posts, unless they are dated before `since`."""
        sample, each = self._sample, self._each
        order = np.lexsort((np.nan_to_num(sample.posts.times), sample.topics))
        later = np.empty(len(sample))  # for each post: how many its topic has after it
        later[order] = -np.cumsum(sample.weights[order])
        later += np.cumsum(np.bincount(sample.topics, sample.weights))[sample.topics]
        is_latest = (later < _P.recent_posts) & ~(sample.posts.times < since)
        is_cut = np.bincount(sample.topics, ~is_latest) > 0
        cut = each[(is_latest & is_cut[sample.topics])[self._rows]].summed()
        cut = cut[(rows := self.topics.find(cut.terms, cut.groups)) >= 0]
        cut = replace(cut, overall=cut.posts * (self.topics.overall / self.topics.posts)[rows[rows >= 0]])
        return TermCounts.join([self.topics[~is_cut[self.topics.groups]], cut])

    @cached_property
    def _best(self) -> tuple[TermCounts, Ints, Ints]:
        """The terms that do best in their topic; the occurrences of those; and each occurrence's term."""
        best, each = self.topics.best(_P.window_terms), self._each
        rows = best.find(each.terms, each.groups)
        kept = np.flatnonzero(rows >= 0)
        return best, kept, rows[kept]

    def pairs(self) -> TermCounts:
        """The posts that have two of a topic's best words anywhere. The lower word number comes first."""
        best, kept, rows = self._best
        first, second = words_of(best.terms)
        is_word = ((first >= 0) & (second < 0))[rows]
        places = self._rows[kept[is_word]], rows[is_word]
        table = sparse.csr_array(
            (np.sqrt(self._each.posts[kept[is_word]]), places), (len(self._sample), len(best))
        )
        both = (table.T @ table).tocoo()
        one, other, posts = (c[first[both.row] < first[both.col]] for c in (both.row, both.col, both.data))
        terms, nothing = term_of(first[one], first[other]), np.zeros_like(posts)
        return TermCounts(best.groups[one], terms, posts, nothing, posts, nothing, nothing.astype(np.uint16))

    def periods(self) -> TermCounts:
        """The counts by day, week and month, of the terms that do best in their topic."""
        sample, (best, kept, terms) = self._sample, self._best
        each, rows = self._each[kept], self._rows[kept]
        each = replace(each, overall=each.posts * (best.overall / best.posts)[terms])
        tables = []
        for level, least in enumerate(_P.least_period_samples):
            cells = cells_of(sample.posts.times, sample.topics, level)
            places, sizes = np.unique(cells, return_inverse=True, return_counts=True)[1:]
            cells = np.where(sizes[places] >= least, cells, -1)[rows]
            table = each.regrouped(cells)[cells >= 0].summed()
            tables.append(table[table.samples >= min(least, 2)])
        return TermCounts.join(tables).best(_P.period_terms)


@kernel
def _list_terms(bounds: Ints, words: Ints, content: Mask, most: int, terms: Ints, rows: Ints) -> int:
    """Each post's distinct terms, end to end, and the post of each. Returns how many there are."""
    count = 0
    for row in range(len(bounds) - 1):
        start, previous = count, np.int64(0)
        terms[count], rows[count] = EVERY_POST, row
        count += 1
        for at in range(bounds[row], bounds[row + 1]):
            word = np.int64(words[at] + 1) * content[words[at]]
            if word and count - start < most:
                for half in range(1 + (previous > 0)):
                    term, is_known = previous << 32 | word if half else word << 32, False
                    for earlier in range(np.uint64(start), np.uint64(count)):
                        is_known |= terms[earlier] == term
                    terms[count], rows[count] = term, row
                    count += not is_known
            previous = word
    return count

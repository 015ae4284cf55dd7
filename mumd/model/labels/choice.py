"""Chooses each group's label: the few terms that, taken as a search, best retrieve its posts.

It is a greedy search for the highest F-measure. Terms are taken to occur independently, except for two
words that are known to form a phrase.
"""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.hashing import KeyTable
from mumd.model.labels.counts import TermCounts, keys_of_terms, term_of, words_of
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.labels.wording import phrase_of, stem_of
from mumd.model.text.content_words import is_general
from mumd.model.text.lexicon import Lexicon


@dataclass(frozen=True)
class Label:
    text: str
    words: list[str]  # those of the text, and further ones that set the group apart
    subject: bool
    samples: float  # the posts that it was chosen from


def choose_labels(counts: TermCounts, lexicon: Lexicon) -> dict[int, Label]:
    """A label for each group that has a term to show."""
    if not len(counts):
        return {}
    search = _Search(counts, lexicon)
    picks, coverage = search.run(search.is_specific)
    has_subject = coverage >= _P.least_coverage
    if not has_subject.all():
        picks = np.where(has_subject[:, None], picks, search.run(np.ones(len(counts), np.bool_))[0])
    return search.labels(picks, has_subject)


class _Search:
    """Each array has an entry for each row of the counts, which are sorted by group."""

    def __init__(self, counts: TermCounts, lexicon: Lexicon) -> None:
        self._counts, ranks = counts.ranked()
        counts, self._lexicon = self._counts, lexicon
        self._starts, self._group = np.flatnonzero(ranks == 0), np.cumsum(ranks == 0) - 1
        sizes = counts.posts[self._starts][self._group]
        self._shares = np.minimum(counts.posts / sizes, 1) * (ranks > 0)
        self._strays = np.maximum(counts.overall - counts.posts, 0) / sizes  # posts of other topics
        # Without the leading author's surplus, nobody counts for more than all the others together.
        self._fair = np.clip(1 - counts.lead / counts.posts, 0, 1)
        self._certain = 1 - 0.5 / np.sqrt(np.maximum(counts.samples, 1))  # less half a standard error

        self._first, self._second = words_of(counts.terms)
        self._phrases = np.flatnonzero(self._second >= 0)
        last = np.where(self._second >= 0, self._second, self._first)
        used, places = np.unique([self._first, last], return_inverse=True)
        stems: dict[str, int] = {}
        words = ["", *lexicon.spell(used[1:])]
        self._stems = np.array([stems.setdefault(stem_of(word), len(stems)) for word in words])[places]
        self.is_specific: Mask = ~is_general(words)[places].all(0)

        rows = KeyTable()
        rows.add(counts.keys)
        self._halves = [  # for each phrase: the rows of its two words, or -1
            rows.find(keys_of_terms(term_of(half[self._phrases]), counts.groups[self._phrases]))
            for half in (self._first, self._second)
        ]

    def run(self, allowed: Mask) -> tuple[Ints, Floats]:
        """groups × parts: the chosen rows, or -1; and the share of each group's posts that they fit."""
        group, groups = self._group, len(self._starts)
        shares, support = self._shares.copy(), self._shares * self._fair * self._certain
        # Where no term has support from several authors, the posts are one person's, and so is the label.
        is_shared = np.maximum.reduceat(support, self._starts) >= _P.least_support
        trust = self._certain * np.where(is_shared[group], self._fair, 1)
        is_open = allowed & (shares * trust >= _P.least_support) & ~self._within_phrases(allowed, trust)

        picks, (coverage, recall, strays) = np.full((groups, _P.parts), -1), np.zeros((3, groups))
        for part in range(_P.parts):
            recalls = recall[group] + shares * trust * (1 - recall[group])
            measures = recalls / (_P.recall_weight + recalls + strays[group] + self._strays) * is_open
            best = np.maximum.reduceat(measures, self._starts)
            is_better = best > recall / (_P.recall_weight + recall + strays)
            winners = np.flatnonzero((measures == best[group]) & is_better[group])[::-1]
            picks[group[winners], part] = winners
            taken = np.flatnonzero(is_better)
            rows = picks[taken, part]
            recall[taken] = recalls[rows]
            strays[taken] += self._strays[rows]
            coverage[taken] += shares[rows] * (1 - coverage[taken])
            is_open &= is_better[group] & ~self._share_a_stem(picks[group, part])
            self._discount_partners(shares, rows)
        return picks, coverage

    def _within_phrases(self, allowed: Mask, trust: Floats) -> Mask:
        """The words that seldom stand outside one phrase."""
        is_within, phrases, support = np.zeros(len(allowed), np.bool_), self._phrases, self._shares * trust
        is_usable = allowed[phrases] & (support[phrases] >= _P.least_support)
        for words in self._halves:
            is_bound = support[phrases] >= _P.phrase_share * support[words]
            is_within[words[is_usable & is_bound & (words >= 0)]] = True
        return is_within

    def _share_a_stem(self, others: Ints) -> Mask:
        shared: Mask = (self._stems[:, None] == self._stems[:, others]).any((0, 1))
        return shared

    def _discount_partners(self, shares: Floats, chosen: Ints) -> None:
        """A word adds nothing in the posts where it stands beside a chosen one."""
        is_chosen = np.zeros(len(shares) + 1, np.bool_)
        is_chosen[chosen] = True
        for word, partner in (self._halves, self._halves[::-1]):
            hit = np.flatnonzero(is_chosen[word] & (partner >= 0))
            shares[partner[hit]] = np.maximum(shares[partner[hit]] - self._shares[self._phrases[hit]], 0)

    def labels(self, picks: Ints, has_subject: Mask) -> dict[int, Label]:
        spellings, first, second = self._lexicon.words, self._first.tolist(), self._second.tolist()
        is_word = (self._second < 0) & (self._shares * self._fair > 0)
        is_shown = (is_word & (self.is_specific | ~has_subject[self._group])).tolist()
        bounds, labels = [*self._starts.tolist(), len(first)], {}
        for rows, subject, start, end in zip(
            picks.tolist(), has_subject.tolist(), bounds, bounds[1:], strict=False
        ):
            parts = [[spellings[w] for w in (first[row], second[row]) if w >= 0] for row in rows if row >= 0]
            if parts:
                others = [spellings[first[row]] for row in range(start, end) if is_shown[row]]
                words = list(dict.fromkeys([*(word for part in parts for word in part), *others]))
                labels[int(self._counts.groups[start])] = Label(
                    ", ".join(map(phrase_of, parts)),
                    words[: _P.words_shown],
                    subject,
                    float(self._counts.samples[start]),
                )
        return labels

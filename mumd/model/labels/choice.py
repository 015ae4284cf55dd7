"""Chooses each group's label: the few terms that, taken as a search, best retrieve its posts.

It is a greedy search for the highest F-measure. Terms are taken to occur independently, except for two
words that are known to form a phrase.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.labels.counts import TermCounts, term_of, words_of
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.labels.wording import phrase_of, stem_of
from mumd.model.text.content_words import is_general


@dataclass(frozen=True)
class Label:
    text: str
    words: list[str]  # those of the text, and further ones that set the group apart
    subject: bool
    samples: float  # the posts that it was chosen from


def choose_labels(counts: TermCounts, spellings: Sequence[str]) -> dict[int, Label]:
    """A label for each group that has a term to show. `spellings` is by word number."""
    if not len(counts):
        return {}
    search = _Search(counts, spellings)
    picks, has_subject = np.full((search.groups, _P.parts), -1), np.zeros(search.groups, np.bool_)
    everyone = np.ones(len(counts), np.bool_)
    # One author's own terms count only where they have most of the posts, and shared terms do not fit those.
    for among, fair in ((everyone, True), (search.is_personal, False)):
        is_apt = among & search.is_distinctive & ~has_subject[search.group]
        found = search.run(is_apt, fair)
        is_new = search.names_a_subject(found)
        picks[is_new], has_subject[is_new] = found[is_new], True
    for fair in (True, False):  # chatter is labelled by whatever it has
        is_new = picks[:, 0] < 0
        picks[is_new] = search.run(is_new[search.group], fair, least_support=1e-9)[is_new]
    return search.labels(picks, has_subject)


class _Search:
    """Each array has an entry for each row of the counts, which are sorted by group."""

    def __init__(self, counts: TermCounts, spellings: Sequence[str]) -> None:
        order, ranks = counts.ranking()
        self._counts = counts = counts[order]
        self._starts, self.group = np.flatnonzero(ranks == 0), np.cumsum(ranks == 0) - 1
        self.groups, sizes = len(self._starts), counts.posts[self._starts][self.group]
        self._shares = np.minimum(counts.posts / sizes, 1) * (ranks > 0)
        self._strays = np.maximum(counts.overall - counts.posts, 0) / sizes  # posts of other topics
        # Without the leading author's surplus, nobody counts for more than all the others together.
        self._fair = np.clip(1 - counts.lead / counts.posts, 0, 1)
        self._certain = 1 - 0.5 / np.sqrt(np.maximum(counts.samples, 1))  # less half a standard error
        self.is_personal: Mask = (self._fair[self._starts] <= 2 - 2 * _P.personal_share)[self.group]

        words = words_of(counts.terms)
        self._phrases = np.flatnonzero(words[1] >= 0)
        # 2 × phrases: the rows of each phrase's words, or -1
        self._halves = counts.find(term_of(words[:, self._phrases]), counts.groups[self._phrases])
        used, self._words = np.unique(np.where(words >= 0, words, words[0]), return_inverse=True)
        self._spellings = ["", *(spellings[word] for word in used[1:].tolist())]
        stems: dict[str, int] = {}
        self._stems = np.array([stems.setdefault(stem_of(w), len(stems)) for w in self._spellings])[
            self._words
        ]
        general = is_general(self._spellings)[self._words]
        self.is_specific: Mask = ~(general[0] & general[1])
        precisions = counts.posts / counts.overall
        least = precisions[self._starts][self.group] * np.take(_P.least_lift, self.is_specific)
        self.is_distinctive: Mask = precisions >= np.minimum(least, _P.ample_precision)

        # A word that seldom stands outside one phrase gives way to it.
        shares = np.append(self._shares * (0.1 + self._fair), np.inf)
        self._is_bound = shares[self._phrases] >= _P.phrase_share * shares[self._halves]

    def run(self, allowed: Mask, fair: bool, least_support: float = _P.least_support) -> Ints:
        """groups × parts: the chosen rows, or -1."""
        group, shares = self.group, self._shares.copy()
        trust = self._certain * (self._fair if fair else 1)
        is_open = allowed & (shares * trust >= least_support)
        is_open[self._halves[self._is_bound & is_open[self._phrases]]] = False
        picks, (recall, strays) = np.full((self.groups, _P.parts), -1), np.zeros((2, self.groups))
        for part in range(_P.parts if is_open.any() else 0):
            recalls = recall[group] + shares * trust * (1 - recall[group])
            measures = recalls / (_P.recall_weight + recalls + strays[group] + self._strays) * is_open
            best = np.maximum.reduceat(measures, self._starts)
            is_better = best > _P.least_gain * recall / (_P.recall_weight + recall + strays)
            winners = np.flatnonzero((measures == best[group]) & is_better[group])[::-1]
            picks[group[winners], part] = winners
            taken = np.flatnonzero(is_better)
            rows = picks[taken, part]
            recall[taken] = recalls[rows]
            strays[taken] += self._strays[rows]
            shares_a_stem = (self._stems[:, None] == self._stems[:, picks[group, part]]).any((0, 1))
            is_open &= is_better[group] & ~shares_a_stem
            self._discount_partners(shares, rows)
        return picks

    def names_a_subject(self, picks: Ints) -> Mask:
        """By group: whether these terms fit its posts, and not mainly through general words."""
        shares, strays, is_specific = (
            np.append(c, 0)[picks] for c in (self._shares, self._strays, self.is_specific)
        )
        coverage = 1 - np.prod(1 - shares, 1)
        f1 = 2 * coverage / (1 + coverage + strays.sum(1))
        is_apt = (coverage >= _P.least_coverage) | (f1 >= _P.least_f1)
        subject: Mask = is_apt & ((shares * is_specific).sum(1) >= _P.least_specific * shares.sum(1))
        return subject

    def _discount_partners(self, shares: Floats, chosen: Ints) -> None:
        """A term adds nothing in the posts where it stands beside a chosen word."""
        is_chosen = np.zeros(len(shares) + 1, np.bool_)
        is_chosen[chosen] = True
        for word, partner in (self._halves, self._halves[::-1]):
            hit = np.flatnonzero(is_chosen[word] & (partner >= 0))
            shares[partner[hit]] = np.maximum(shares[partner[hit]] - self._shares[self._phrases[hit]], 0)

    def labels(self, picks: Ints, has_subject: Mask) -> dict[int, Label]:
        is_word, shown = self._words[0] == self._words[1], {}
        is_shown = is_word & (self._shares > 0) & ((self._fair > 0.2) | self.is_personal)
        rows = np.flatnonzero(is_shown & (self.is_specific | ~has_subject[self.group]))
        others = [self._spellings[word] for word in self._words[0, rows].tolist()]
        bounds = np.searchsorted(rows, [*self._starts, len(is_word)]).tolist()
        for group, parts in self._parts(picks).items():
            size, words = self._starts[group], [*chain(*parts), *others[bounds[group] : bounds[group + 1]]]
            shown[int(self._counts.groups[size])] = Label(
                ", ".join(map(phrase_of, parts)),
                list(dict.fromkeys(words))[: _P.words_shown],
                bool(has_subject[group]),
                float(self._counts.samples[size]),
            )
        return shown

    def _parts(self, picks: Ints) -> dict[int, list[list[str]]]:
        """By group: the words of each part. A phrase takes in a neighbour that it seldom stands without."""
        phrases, posts = self._phrases, self._counts.posts
        longer = np.full((2, len(posts)), -1)  # by row: the word before it and the word after it, or -1
        for side in (0, 1):
            commonest = np.full(len(posts) + 1, -1)  # by a word's row: its phrase with a word on that side
            commonest[self._halves[1 - side, ::-1]] = phrases[::-1]
            middles = self._halves[side]
            neighbours = np.where(middles >= 0, commonest[middles], -1)
            # All three words occur in at least this many posts, by inclusion and exclusion.
            together = posts[phrases] + posts[neighbours] - posts[middles]
            is_bound = (neighbours >= 0) & (together >= _P.phrase_share * posts[phrases])
            longer[side, phrases[is_bound]] = self._words[side, neighbours[is_bound]]
        groups, rows = np.nonzero(picks >= 0)[0], picks[picks >= 0]
        parts: dict[int, list[list[str]]] = {}
        for group, *numbers in np.array(
            [groups, longer[0, rows], *self._words[:, rows], longer[1, rows]]
        ).T.tolist():
            words = list(dict.fromkeys(self._spellings[number] for number in numbers if number >= 0))
            earlier = parts.setdefault(group, [])
            if (part := next((part for part in earlier if set(part) & set(words)), None)) is None:
                earlier.append(words)
            else:  # both belong to one name
                part[:] = dict.fromkeys([*part, *words] if words[0] in part else [*words, *part])
        return parts

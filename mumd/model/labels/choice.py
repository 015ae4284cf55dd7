"""Chooses each group's label: the few terms that, taken as a search, best retrieve its posts.

It is a greedy search for the highest F-measure. A term is worth only the posts that earlier terms leave
out, which are estimated from counts of pairs.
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


def choose_labels(
    counts: TermCounts, spellings: Sequence[str], pairs: TermCounts | None = None
) -> dict[int, Label]:
    """A label for each group, with no text if it has no term. `spellings` is by word number.

    `pairs` counts the posts that have two words anywhere. Without it, only phrases show an overlap.
    """
    if not len(counts):
        return {}
    search = _Search(counts, spellings, pairs or TermCounts.empty())
    picks, has_subject = np.full((search.groups, _P.parts), -1), np.zeros(search.groups, np.bool_)
    # One author's own terms count only where they have most of the posts, and shared terms do not fit those.
    for fair in (True, False):
        allowed = search.is_distinctive & (fair | search.is_personal) & ~has_subject[search.group]
        found, is_new = search.run(allowed, fair)
        picks[is_new], has_subject[is_new] = found[is_new], True
    for fair in (True, False):  # chatter is labelled by whatever it has
        if (is_new := picks[:, 0] < 0).any():
            picks[is_new] = search.run(is_new[search.group], fair, least_support=1e-9)[0][is_new]
    return search.labels(picks, has_subject)


class _Search:
    """Each array has an entry for each row of the counts, which are sorted by group."""

    def __init__(self, counts: TermCounts, spellings: Sequence[str], pairs: TermCounts) -> None:
        counts = counts[np.argsort(counts.terms)]  # so that no other group decides how ties fall
        order, ranks = counts.ranking(stable=True)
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
        numbers = [stems.setdefault(stem_of(word), len(stems)) for word in self._spellings]
        self._stems = np.array(numbers)[self._words]
        general = is_general(self._spellings)[self._words]
        self.is_specific: Mask = ~(general[0] & general[1])
        precisions = counts.posts / counts.overall
        least = precisions[self._starts][self.group] * np.take(_P.least_lift, self.is_specific)
        self.is_distinctive: Mask = precisions >= np.minimum(least, _P.ample_precision)

        # A word that seldom stands outside one phrase gives way to it.
        shares = np.append(self._shares * (0.1 + self._fair), np.inf)
        self._is_bound = shares[self._phrases] >= _P.phrase_share * shares[self._halves]

        # For overlaps, a phrase is represented by its rarer word.
        posts = np.append(counts.posts, np.inf)
        self._heads, self._head_posts = words[0].copy(), counts.posts.copy()
        self._heads[self._phrases] = words[posts[self._halves].argmin(0), self._phrases]
        self._head_posts[self._phrases] = posts[self._halves].min(0)
        phrases, pairs = counts[self._phrases].unordered(), pairs.unordered()
        self._pairs = TermCounts.join([pairs, phrases[pairs.find(phrases.terms, phrases.groups) < 0]])

    def run(self, allowed: Mask, fair: bool, least_support: float = _P.least_support) -> tuple[Ints, Mask]:
        """groups × parts: the chosen rows, or -1; and by group, whether they name a subject."""
        trust = self._certain * (self._fair if fair else 1)
        is_open = allowed & (self._shares * trust >= least_support)
        is_open[self._halves[self._is_bound & is_open[self._phrases]]] = False
        rows, fresh = np.flatnonzero(is_open), self._shares.copy()  # the posts that only this term would add
        picks = np.full((self.groups, _P.parts), -1)
        recall, strays, coverage, specific = np.zeros((4, self.groups))
        for part in range(_P.parts):
            if not len(rows):
                break
            group = self.group[rows]
            recalls = recall[group] + fresh[rows] * trust[rows]
            measures = recalls / (_P.recall_weight + recalls + strays[group] + self._strays[rows])
            best = _P.least_gain * recall / (_P.recall_weight + recall + strays)
            np.maximum.at(best, group, measures)
            winners = rows[measures == best[group]][::-1]
            picks[self.group[winners], part] = winners
            taken = np.flatnonzero(picks[:, part] >= 0)
            chosen = picks[taken, part]
            recall[taken] += fresh[chosen] * trust[chosen]
            strays[taken] += self._strays[chosen]
            coverage[taken] += fresh[chosen]
            specific[taken] += (self._shares * self.is_specific)[chosen] * (1 - specific[taken])
            chosen = picks[group, part]
            goes_on = (chosen >= 0) & ~(self._stems[:, None, rows] == self._stems[:, chosen]).any((0, 1))
            rows = rows[goes_on]
            fresh[rows] *= 1 - self._overlaps(rows, chosen[goes_on])
        is_apt = (coverage >= _P.least_coverage) | (2 * coverage / (1 + coverage + strays) >= _P.least_f1)
        return picks, is_apt & (specific >= _P.least_specific * coverage)

    def _overlaps(self, rows: Ints, others: Ints) -> Floats:
        """The share of each term's posts that also have the other term."""
        pairs = term_of(*np.sort([self._heads[rows], self._heads[others]], 0))
        together = np.append(self._pairs.posts, 0)[self._pairs.find(pairs, self._counts.groups[rows])]
        shares = together / self._head_posts[rows] * self._counts.posts[others] / self._head_posts[others]
        overlaps: Floats = np.clip(shares, _P.least_overlap * self._shares[others], 1)
        return overlaps

    def labels(self, picks: Ints, has_subject: Mask) -> dict[int, Label]:
        is_word, shown = self._words[0] == self._words[1], {}
        is_shown = is_word & (self._shares > 0) & ((self._fair > 0.2) | self.is_personal)
        rows = np.flatnonzero(is_shown & (self.is_specific | ~has_subject[self.group]))
        others = [self._spellings[word] for word in self._words[0, rows].tolist()]
        bounds = np.searchsorted(rows, [*self._starts, len(is_word)]).tolist()
        for group, parts in enumerate(self._parts(picks)):
            size, words = self._starts[group], [*chain(*parts), *others[bounds[group] : bounds[group + 1]]]
            shown[int(self._counts.groups[size])] = Label(
                ", ".join(map(phrase_of, parts)),
                list(dict.fromkeys(words))[: _P.words_shown],
                bool(has_subject[group]),
                float(self._counts.samples[size]),
            )
        return shown

    def _parts(self, picks: Ints) -> list[list[list[str]]]:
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
        parts: list[list[list[str]]] = [[] for _ in picks]
        table = np.column_stack([groups, longer[0, rows], *self._words[:, rows], longer[1, rows]])
        for group, *numbers in table.tolist():
            words = list(dict.fromkeys(self._spellings[number] for number in numbers if number >= 0))
            earlier = parts[group]
            if (part := next((part for part in earlier if set(part) & set(words)), None)) is None:
                earlier.append(words)
            else:  # both belong to one name
                part[:] = dict.fromkeys([*part, *words] if words[0] in part else [*words, *part])
        return parts

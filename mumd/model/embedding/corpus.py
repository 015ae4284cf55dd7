"""Texts as arrays of word numbers, with the spellings that gensim needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from mumd.arrays import Ints, bounds_of, spans

_TEXTS_SPELLED = 10_000  # at a time, so that a large corpus stays an array


@dataclass(frozen=True)
class Corpus:
    """Text i is spellings[w] for each w in words[bounds[i] : bounds[i + 1]]."""

    bounds: Ints
    words: Ints
    spellings: list[str]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[list[str]]:
        spellings = np.array(self.spellings, object)
        for start in range(0, len(self), _TEXTS_SPELLED):
            bounds = self.bounds[start : start + _TEXTS_SPELLED + 1]
            spelled = spellings[self.words[bounds[0] : bounds[-1]]].tolist()
            yield from (spelled[first:end] for first, end in pairwise((bounds - bounds[0]).tolist()))

    def __getitem__(self, rows: Ints) -> "Corpus":
        lengths = np.diff(self.bounds)[rows]
        return Corpus(bounds_of(lengths), self.words[spans(self.bounds[rows], lengths)], self.spellings)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.words, minlength=len(self.spellings))

    def spell(self, numbers: Ints) -> list[str]:
        return [self.spellings[number] for number in numbers.tolist()]

    def restricted(self, numbers: Ints) -> "Corpus":
        """The same texts with only these words, numbered in this order."""
        ranks = np.full(len(self.spellings), -1, np.int32)
        ranks[numbers] = np.arange(len(numbers))
        ranked = ranks[self.words]
        kept = ranked >= 0
        return Corpus(bounds_of(kept.view(np.uint8))[self.bounds], ranked[kept], self.spell(numbers))

    def spelled_as(self, vocabulary: list[str]) -> "Corpus":
        """The same texts with only the words of this vocabulary, numbered as it is."""
        rows = rows_in(vocabulary, self.spellings)[self.words]
        kept = rows >= 0
        return Corpus(bounds_of(kept.view(np.uint8))[self.bounds], rows[kept], vocabulary)

    def without_hashes(self) -> "Corpus":
        """The same texts with #music spelled as music."""
        numbers: dict[str, int] = {}
        merged = [numbers.setdefault(word.removeprefix("#"), len(numbers)) for word in self.spellings]
        return Corpus(self.bounds, np.array(merged, np.int32)[self.words], list(numbers))

    def matrix(self) -> sparse.csr_array:
        """texts × words: counts."""
        shape = len(self), len(self.spellings)
        return sparse.csr_array((np.ones(len(self.words), np.float32), self.words, self.bounds), shape)


def rows_in(vocabulary: list[str], words: list[str]) -> Ints:
    """Each word's row, or -1."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    return np.array([rows.get(word, -1) for word in words], np.int32)

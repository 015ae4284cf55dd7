"""Gives words the small numbers by which the model's tables are indexed.

The numbers last only as long as the process: whatever is saved names its words by their spelling.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask, bounds_of, grown, spans
from mumd.model.hashing import KeyTable, first_arrivals
from mumd.model.text.content_words import is_content
from mumd.model.text.tokeniser import Tokens, word_keys


@dataclass(frozen=True)
class Posts:
    """Posts as the model sees them. Post i has words[bounds[i] : bounds[i + 1]], in order, with repeats."""

    bounds: Ints  # int64
    words: Ints  # int32 numbers in the lexicon
    fingerprints: Keys  # equal for copies of a text
    authors: Keys
    times: Floats  # seconds since 1970; NaN when missing or impossible

    def __len__(self) -> int:
        return len(self.fingerprints)

    def __getitem__(self, rows: slice | Ints) -> "Posts":
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            bounds = self.bounds[start : stop + 1] - self.bounds[start]
            words = self.words[self.bounds[start] : self.bounds[stop]]
        else:
            lengths = self.bounds[rows + 1] - self.bounds[rows]
            bounds, words = bounds_of(lengths), self.words[spans(self.bounds[rows], lengths)]
        return Posts(bounds, words, self.fingerprints[rows], self.authors[rows], self.times[rows])

    @staticmethod
    def join(parts: Sequence["Posts"]) -> "Posts":
        return Posts(
            bounds_of(np.concatenate([np.diff(part.bounds) for part in parts])),
            np.concatenate([part.words for part in parts]),
            np.concatenate([part.fingerprints for part in parts]),
            np.concatenate([part.authors for part in parts]),
            np.concatenate([part.times for part in parts]),
        )


class Lexicon:
    """Every word met since the model was loaded. It only grows; saving and loading the model prunes it."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self._table = KeyTable()
        self._content, self._classified = np.zeros(0, np.bool_), 0

    def __len__(self) -> int:
        return len(self.words)

    @property
    def content(self) -> Mask:
        """By number: whether a word says what a post is about."""
        if self._classified < len(self):
            self._content = grown(self._content, len(self))
            self._content[self._classified : len(self)] = is_content(self.words[self._classified :])
            self._classified = len(self)
        return self._content[: len(self)]

    def read(self, tokens: Tokens, authors: Keys, times: Floats) -> Posts:
        numbers = self._table.add(tokens.keys)
        if len(self._table) > len(self.words):
            self.words += tokens.spell(first_arrivals(numbers, len(self.words)))
        return Posts(tokens.bounds, numbers, tokens.fingerprints, authors, times)

    def number(self, words: Sequence[str]) -> Ints:
        """The numbers of these words, which are added if they are new."""
        numbers = self._table.add(word_keys(words))
        self.words += [words[index] for index in first_arrivals(numbers, len(self.words)).tolist()]
        return numbers

    def spell(self, numbers: Ints) -> list[str]:
        return [self.words[number] for number in numbers.tolist()]

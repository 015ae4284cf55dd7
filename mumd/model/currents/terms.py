"""The terms that stories are made of: content words, with a hashtag taken for its word."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mumd.arrays import Ints
from mumd.model.content import is_content
from mumd.model.currents.tables import grown
from mumd.model.jit import kernel
from mumd.model.keys import KeyTable, first_arrivals, keys_of
from mumd.model.lexicon import Lexicon, Posts

NO_TERM = 0
MOST_TERMS = 48  # of a post; a product of more likelihood ratios could overflow


@dataclass(frozen=True)
class Bags:
    """Each post's distinct terms. A code is twice a term's number, plus one if it was a hashtag."""

    bounds: Ints
    codes: Ints


class Terms:
    """Numbers terms apart from the lexicon, which it only reads."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._table = KeyTable()
        self._spellings: list[str] = []
        self._codes: Ints = np.zeros(0, np.int32)  # by word
        self._words_read = 0
        self._met_in: Ints = np.zeros(0, np.int64)  # by term: the last post that held it
        self._posts_read = 0
        self.number([""])

    def __len__(self) -> int:
        return len(self._spellings)

    def number(self, spellings: list[str] | pl.Series) -> Ints:
        column = pl.Series(spellings, dtype=pl.String)
        numbers = self._table.add(keys_of(column))
        self._spellings += column.gather(first_arrivals(numbers, len(self))).to_list()
        return numbers

    def spell(self, numbers: Ints) -> list[str]:
        return [self._spellings[number] for number in numbers.tolist()]

    def bags(self, posts: Posts) -> Bags:
        if len(self._lexicon) > self._words_read:
            self._read(self._lexicon.words[self._words_read :])
        bounds, codes = np.zeros(len(posts) + 1, np.int64), np.empty(len(posts.words) + 1, np.int32)
        _fill(posts.bounds, posts.words, self._codes, self._met_in, self._posts_read, bounds, codes)
        self._posts_read += len(posts)
        return Bags(bounds, codes)

    def _read(self, words: list[str]) -> None:
        column = pl.Series(words, dtype=pl.String)
        bare = column.str.strip_prefix("#")
        content = is_content(column)
        codes = np.zeros(len(words), np.int32)
        codes[content] = 2 * self.number(bare.filter(content)) + (column != bare).to_numpy()[content]
        start, self._words_read = self._words_read, self._words_read + len(words)
        self._codes, self._met_in = grown(self._codes, self._words_read), grown(self._met_in, len(self))
        self._codes[start : self._words_read] = codes


@kernel
def _fill(
    word_bounds: Ints, words: Ints, code_of: Ints, met_in: Ints, before: int, bounds: Ints, codes: Ints
) -> None:
    for row in range(len(bounds) - 1):
        count, post = bounds[row], before + row + 1
        met_in[NO_TERM] = post
        for at in range(np.uint64(word_bounds[row]), np.uint64(word_bounds[row + 1])):
            code = code_of[np.uint32(words[at])]
            term = np.uint32(code >> 1)
            codes[np.uint64(count)] = code
            count += met_in[term] != post
            met_in[term] = post
        bounds[row + 1] = min(count, bounds[row] + MOST_TERMS)

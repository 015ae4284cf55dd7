"""The terms that stories are made of: content words, with a hashtag taken for its word."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Ints, grown
from mumd.model.jit import kernel
from mumd.model.text.lexicon import Lexicon, Posts

NO_TERM = 0
MOST_TERMS = 48  # of a post; a product of more likelihood ratios could overflow


@dataclass(frozen=True)
class TermSets:
    """Each post's distinct terms. A code is twice a term's number, plus one if it was a hashtag."""

    bounds: Ints
    codes: Ints


class Terms:
    """Numbers terms apart from the lexicon, which it only reads."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._numbers: dict[str, int] = {}
        self._spellings: list[str] = []
        self._codes: Ints = np.zeros(0, np.int32)  # by word
        self._words_read = 0
        self._met_in: Ints = np.zeros(0, np.int64)  # by term: the last post that held it
        self._posts_read = 0
        self.number([""])

    def __len__(self) -> int:
        return len(self._spellings)

    def number(self, spellings: list[str]) -> Ints:
        for spelling in spellings:
            if self._numbers.setdefault(spelling, len(self._spellings)) == len(self._spellings):
                self._spellings.append(spelling)
        return np.fromiter(map(self._numbers.__getitem__, spellings), np.int32, len(spellings))

    def spell(self, numbers: Ints) -> list[str]:
        return [self._spellings[number] for number in numbers.tolist()]

    def sets(self, posts: Posts) -> TermSets:
        if len(self._lexicon) > self._words_read:
            self._read_new_words()
        bounds, codes = np.zeros(len(posts) + 1, np.int64), np.empty(len(posts.words) + 1, np.int32)
        _fill(posts.bounds, posts.words, self._codes, self._met_in, self._posts_read, bounds, codes)
        self._posts_read += len(posts)
        return TermSets(bounds, codes)

    def _read_new_words(self) -> None:
        lexicon, start = self._lexicon, self._words_read
        numbers = start + np.flatnonzero(lexicon.content[start:])
        words = lexicon.spell(numbers)
        terms = self.number([word.removeprefix("#") for word in words])
        self._codes, self._met_in = grown(self._codes, len(lexicon)), grown(self._met_in, len(self))
        self._codes[numbers] = 2 * terms + np.array([word[0] == "#" for word in words], np.int32)
        self._words_read = len(lexicon)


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

"""Turns posts into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mumd.arrays import Floats, Ints, Mask, aligned_zeros, bounds_of
from mumd.model.clustering.kmeans import unit
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.jit import kernel
from mumd.model.text.character_pairs import CharacterPairs
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.text.tokeniser import tokenise


@dataclass(frozen=True)
class Embedded:
    vectors: Floats  # posts × dimensions, float32; zero for a post with no known word
    unknown: Ints  # posts: tokens without a vector
    known: Mask  # posts: has a known word
    understood: Mask  # posts: at least half of its words are known, function words and new mentions aside


class Embedding:
    """Weights and centring are folded into one table, so a post costs one sum of rows."""

    def __init__(self, source: WordVectors, lexicon: Lexicon, plain_sums: bool) -> None:
        self.source = source
        self._plain_sums, self._lexicon = plain_sums, lexicon
        numbers = lexicon.number(source.words)
        # The table's last row is blank: it stands for any word without a vector, as does the last of `_rows`.
        self._table = aligned_zeros((len(numbers) + 1, source.inputs.shape[1]), np.dtype(np.float32))
        self._table[:-1] = source.inputs if plain_sums else source.weighted()
        self._rows = np.full(len(lexicon) + 1, len(numbers), np.uint32)
        self._rows[numbers] = np.arange(len(numbers))
        self._informative = np.append(~source.function_words, False)  # by row
        self._pairs = CharacterPairs(lexicon, numbers) if source.paired else None
        self._checked = 0  # words of the lexicon, for hashtags

    @cached_property
    def _rows_of_words(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.source.words)}

    def _read_hashtags(self) -> None:
        """Gives the lexicon's new hashtags the rows of their words."""
        words, blank = self._lexicon.words, len(self._table) - 1
        if self._checked == len(words) or self._plain_sums or not self.source.weighting.hashtags_are_words:
            return
        if len(self._rows) <= len(words):
            self._rows = np.pad(self._rows, (0, len(words)), constant_values=blank)
        for number, word in enumerate(words[self._checked :], self._checked):
            if word[0] == "#" and self._rows[number] == blank:
                self._rows[number] = self._rows_of_words.get(word[1:], blank)
        self._checked = len(words)

    def knows(self, words: Ints) -> Mask:
        self._read_hashtags()
        known: Mask = self._rows.take(words, mode="clip") < len(self._table) - 1
        return known

    def known_shares(self, posts: Posts) -> Floats:
        """The share of each post's content words that have a vector; 0 if it has none."""
        posts = self._pairs.expand(posts) if self._pairs else posts
        content = self._lexicon.content[posts.words]
        shares: Floats = _counts(posts, content & self.knows(posts.words)) / np.maximum(
            _counts(posts, content), 1
        )
        return shares

    def languages_of(self, posts: Posts) -> Ints:
        """The language of most of each post's known words."""
        languages = self.source.language_numbers
        if not languages.any():
            return np.zeros(len(posts), np.int64)
        tokens = np.append(languages.astype(np.int16), -1)[self._rows.take(posts.words, mode="clip")]
        found: Ints = np.argmax([_counts(posts, tokens == each) for each in range(languages.max() + 1)], 0)
        return found

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """texts × dimensions, of unit length; zero for a text with no known word."""
        nobody, undated = np.zeros(len(texts), np.uint64), np.full(len(texts), np.nan)
        return unit(self.embed(self._lexicon.read(tokenise(texts), nobody, undated)).vectors)

    def embed(self, posts: Posts) -> Embedded:
        posts = self._pairs.expand(posts) if self._pairs else posts
        self._read_hashtags()
        vectors = aligned_zeros((len(posts), self._table.shape[1]), self._table.dtype)
        chosen = np.empty(np.diff(posts.bounds).max(initial=0) + 3, np.uint32)
        unknown, informative = np.empty((2, len(posts)), np.int32)
        tables = self._rows, self._table, self._informative
        _sum_rows(
            posts.bounds, posts.words, *tables, not self._plain_sums, chosen, vectors, unknown, informative
        )
        understood = unknown <= informative
        if len(rows := np.flatnonzero(~understood)):
            doubtful = posts[rows]
            missed = self._lexicon.content[doubtful.words] & ~self.knows(doubtful.words)
            understood[rows] = _counts(doubtful, missed) <= informative[rows]
        return Embedded(vectors, unknown, unknown < np.diff(posts.bounds), understood)


def _counts(posts: Posts, tokens: Mask) -> Ints:
    """How many of these tokens each post has."""
    return np.diff(bounds_of(tokens.view(np.uint8))[posts.bounds])


@kernel
def _sum_rows(
    bounds: Ints,
    words: Ints,
    rows: Ints,
    table: Floats,
    is_informative: Mask,
    scaled: bool,
    chosen: Ints,
    vectors: Floats,
    unknown: Ints,
    informative: Ints,
) -> None:
    dimensions, blank = table.shape[1], len(table) - 1
    for post in range(len(vectors)):
        vector, found, content = vectors[post], 0, 0
        for at in range(np.uint64(bounds[post]), np.uint64(bounds[post + 1])):
            chosen[found] = rows[min(np.uint32(words[at]), np.uint32(len(rows) - 1))]
            content += is_informative[chosen[found]]
            found += chosen[found] != blank
        unknown[post], informative[post] = bounds[post + 1] - bounds[post] - found, content
        chosen[found] = chosen[found + 1] = chosen[found + 2] = blank
        for at in range(0, found, 4):  # four rows at a time, so that their loads overlap
            a, b, c, d = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
            for axis in range(dimensions):
                vector[axis] += table[a, axis] + table[b, axis] + table[c, axis] + table[d, axis]
        square = np.float32(1e-30)
        for axis in range(dimensions):
            square += vector[axis] * vector[axis]
        scale = np.float32(1 / np.sqrt(square) if scaled else 1)
        for axis in range(dimensions):
            vector[axis] *= scale

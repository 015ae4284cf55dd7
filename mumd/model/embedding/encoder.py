"""Turns posts into vectors."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask, aligned_zeros
from mumd.model.embedding.word2vec import WordVectors
from mumd.model.jit import kernel
from mumd.model.text.lexicon import Lexicon, Posts

_COMMON = 5e-3  # a word of this frequency counts half (smooth inverse frequency)
_OUTPUT_WEIGHT = 2  # adding the output vectors puts words that share a post close together


@dataclass(frozen=True)
class Embedded:
    vectors: Floats  # posts × dimensions, float32; zero for a post with no known word
    unknown: Ints  # posts: tokens without a vector
    known: Mask  # posts: has a known word


class Embedding:
    """Weights and centring are folded into one table, so a post costs one sum of rows."""

    def __init__(self, source: WordVectors, lexicon: Lexicon, plain_sums: bool) -> None:
        self.source = source
        self._plain_sums = plain_sums
        numbers = lexicon.number(source.words)
        # The table's last row is blank: it stands for any word without a vector, as does the last of `_rows`.
        self._table = aligned_zeros((len(numbers) + 1, source.inputs.shape[1]), np.dtype(np.float32))
        self._table[:-1] = source.inputs if plain_sums else _weighted(source)
        self._rows = np.full(numbers.max() + 2, len(numbers), np.uint32)
        self._rows[numbers] = np.arange(len(numbers))

    def embed(self, posts: Posts) -> Embedded:
        vectors = aligned_zeros((len(posts), self._table.shape[1]), self._table.dtype)
        chosen = np.empty(np.diff(posts.bounds).max(initial=0) + 3, np.uint32)
        unknown, known = np.empty(len(posts), np.int32), np.empty(len(posts), np.bool_)
        _sum_rows(
            posts.bounds,
            posts.words,
            self._rows,
            self._table,
            not self._plain_sums,
            chosen,
            vectors,
            unknown,
            known,
        )
        return Embedded(vectors, unknown, known)


def _weighted(source: WordVectors) -> Floats:
    frequencies = (source.counts / source.counts.sum()).astype(np.float32)
    weights = _COMMON / (_COMMON + frequencies)
    vectors = source.inputs.astype(np.float32)
    if source.outputs.size:
        vectors += _OUTPUT_WEIGHT * source.outputs.astype(np.float32)
    centre = (frequencies * weights) @ vectors / (frequencies @ weights)
    table: Floats = weights[:, None] * (vectors - centre)
    return table


@kernel
def _sum_rows(
    bounds: Ints,
    words: Ints,
    rows: Ints,
    table: Floats,
    unit: bool,
    chosen: Ints,
    vectors: Floats,
    unknown: Ints,
    known: Mask,
) -> None:
    dimensions, blank = table.shape[1], len(table) - 1
    for post in range(len(vectors)):
        vector, found = vectors[post], 0
        for at in range(np.uint64(bounds[post]), np.uint64(bounds[post + 1])):
            chosen[found] = rows[min(np.uint32(words[at]), np.uint32(len(rows) - 1))]
            found += chosen[found] != blank
        unknown[post], known[post] = bounds[post + 1] - bounds[post] - found, found > 0
        chosen[found] = chosen[found + 1] = chosen[found + 2] = blank
        for at in range(0, found, 4):  # four rows at a time, so that their loads overlap
            a, b, c, d = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
            for axis in range(dimensions):
                vector[axis] += table[a, axis] + table[b, axis] + table[c, axis] + table[d, axis]
        square = np.float32(1e-30)
        for axis in range(dimensions):
            square += vector[axis] * vector[axis]
        scale = np.float32(1 / np.sqrt(square) if unit else 1)
        for axis in range(dimensions):
            vector[axis] *= scale

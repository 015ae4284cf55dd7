"""Turns posts into vectors."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.jit import kernel
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.word2vec import WordVectors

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
        self._table = np.ascontiguousarray(source.inputs if plain_sums else _weighted(source), np.float32)
        numbers = lexicon.number(source.words)
        self._rows = np.full(numbers.max() + 1, -1, np.int32)
        self._rows[numbers] = np.arange(len(numbers))

    def embed(self, posts: Posts) -> Embedded:
        vectors = np.empty((len(posts), self._table.shape[1]), np.float32)
        unknown, known = np.empty(len(posts), np.int32), np.empty(len(posts), np.bool_)
        _sum_rows(
            posts.bounds, posts.words, self._rows, self._table, not self._plain_sums, vectors, unknown, known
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
    vectors: Floats,
    unknown: Ints,
    known: Mask,
) -> None:
    dimensions = table.shape[1]
    for post in range(len(vectors)):
        vector, found = vectors[post], 0
        for axis in range(dimensions):
            vector[axis] = 0
        for at in range(bounds[post], bounds[post + 1]):
            row = rows[words[at]] if words[at] < len(rows) else -1
            if row >= 0:
                found += 1
                for axis in range(dimensions):
                    vector[axis] += table[row, axis]
        unknown[post], known[post] = bounds[post + 1] - bounds[post] - found, found > 0
        square = np.float32(1e-30)
        for axis in range(dimensions):
            square += vector[axis] * vector[axis]
        scale = np.float32(1 / np.sqrt(square) if unit else 1)
        for axis in range(dimensions):
            vector[axis] *= scale

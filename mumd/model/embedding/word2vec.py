"""Trains word vectors with gensim, afresh or onwards from earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints, bounds_of
from mumd.errors import TooLittleText
from mumd.model.hashing import distinct
from mumd.model.parts import Part
from mumd.model.text.tokeniser import word_keys
from mumd.model.topics.presets import Preset

_WHOLE_POST = 30  # words on either side, once the commonest are thinned out
_TOKENS_TO_READ = 5_000_000  # over all epochs: bounds the time of a first training,
_TOKENS_TO_REREAD = 2_000_000  # and of one that starts from earlier vectors
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 20
_LEAST_READ, _MOST_EPOCHS_EVER = 1_000_000, 150  # on a few hundred posts, 20 epochs leave all words alike
_FADING = 0.9  # earlier vectors are shrunk, or years of training on would make them huge and rigid
_TEXTS_SPELLED = 10_000
_LEAST_COUNT = 0.25  # an unused word fades no further
_SMALL_CORPUS = 100_000  # tokens; below this, a word that occurs twice is worth training


@dataclass(frozen=True)
class WordVectors:
    words: list[str]  # commonest first
    counts: Floats | Ints  # words: in proportion to their frequency
    inputs: Floats  # words × dimensions
    outputs: Floats  # words × dimensions; words × 0 for a user's own vectors

    def save(self) -> Part:
        arrays = {"counts": self.counts, "inputs": self.inputs, "outputs": self.outputs}
        return Part({name: array.copy() for name, array in arrays.items()}, {"words": list(self.words)})

    @staticmethod
    def load(part: Part) -> "WordVectors":
        return WordVectors(part.facts["words"], *(part.arrays[n] for n in ("counts", "inputs", "outputs")))


@dataclass(frozen=True)
class Corpus:
    """Text i is spellings[w] for each w in words[bounds[i] : bounds[i + 1]]."""

    bounds: Ints
    words: Ints
    spellings: list[str]

    def __iter__(self) -> Iterator[list[str]]:
        """Spells a few texts at a time, so that a large corpus stays an array."""
        spellings = np.array(self.spellings, object)
        for start in range(0, len(self.bounds) - 1, _TEXTS_SPELLED):
            bounds = self.bounds[start : start + _TEXTS_SPELLED + 1]
            spelled = spellings[self.words[bounds[0] : bounds[-1]]].tolist()
            yield from (spelled[first:end] for first, end in pairwise((bounds - bounds[0]).tolist()))

    def spell(self, numbers: Ints) -> list[str]:
        return [self.spellings[number] for number in numbers.tolist()]

    def restricted(self, numbers: Ints) -> "Corpus":
        """The same texts with only these words, numbered in this order."""
        ranks = np.full(len(self.spellings), -1, np.int32)
        ranks[numbers] = np.arange(len(numbers))
        ranked = ranks[self.words]
        kept = ranked >= 0
        return Corpus(bounds_of(kept.view(np.uint8))[self.bounds], ranked[kept], self.spell(numbers))

    def matrix(self) -> sparse.csr_array:
        """texts × words: counts."""
        shape = len(self.bounds) - 1, len(self.spellings)
        return sparse.csr_array((np.ones(len(self.words), np.float32), self.words, self.bounds), shape)


def train_word2vec(
    corpus: Corpus, preset: Preset, seed: int, workers: int = 1, start: WordVectors | None = None
) -> WordVectors:
    """With one worker, the same corpus and seed give the same vectors.

    Training on from `start` keeps its space, and its other words while there is room.
    """
    counts = np.bincount(corpus.words, minlength=len(corpus.spellings))
    min_count = preset.min_count or (3 if len(corpus.words) > _SMALL_CORPUS else 2)
    common = np.flatnonzero(counts >= min_count)
    if len(common) < 2:
        raise TooLittleText(f"Topics need two or more words that occur at least {min_count} times.")
    common = common[_commonest(corpus.spell(common), counts[common], preset.most_words)]
    texts = corpus.restricted(common)
    trained = _trained(texts, preset, seed, workers, start)
    others = [_faded(start, corpus, counts)] if start else []
    if preset.min_count is None:
        others.append(_inferred(corpus, np.flatnonzero((counts > 0) & (counts < min_count)), texts, trained))
    return _joined([trained, *others], preset.most_words)


def _trained(
    corpus: Corpus, preset: Preset, seed: int, workers: int, start: WordVectors | None
) -> WordVectors:
    counts = np.bincount(corpus.words)
    model = _untrained(dict(zip(corpus.spellings, counts.tolist(), strict=True)), preset, seed, workers)
    if start:
        rows = _rows_in(start.words, corpus.spellings)
        model.wv.vectors[rows >= 0] = _FADING * start.inputs[rows[rows >= 0]]
        model.syn1neg[rows >= 0] = _FADING * start.outputs[rows[rows >= 0]]
    budget, fewest = (_TOKENS_TO_REREAD, 1) if start else (_TOKENS_TO_READ, _FEWEST_EPOCHS)
    most = (
        _MOST_EPOCHS if start else np.clip(_LEAST_READ / len(corpus.words), _MOST_EPOCHS, _MOST_EPOCHS_EVER)
    )
    epochs = preset.epochs or int(np.clip(round(budget / len(corpus.words)), fewest, most))
    model.train(corpus, total_examples=len(corpus.bounds) - 1, epochs=epochs)
    return WordVectors(corpus.spellings, counts, model.wv.vectors, model.syn1neg)


def _inferred(corpus: Corpus, rare: Ints, texts: Corpus, trained: WordVectors) -> WordVectors:
    """A word too rare to train on takes the mean of the trained words beside it, if there are any."""
    own = corpus.restricted(rare)
    neighbours = own.matrix().T @ texts.matrix()
    totals = neighbours.sum(1)
    rows = np.flatnonzero(totals)
    inputs, outputs = (
        neighbours[rows] @ side / totals[rows, None] for side in (trained.inputs, trained.outputs)
    )
    return WordVectors(own.spell(rows), np.bincount(own.words)[rows], inputs, outputs)


def _faded(old: WordVectors, corpus: Corpus, counts: Ints) -> WordVectors:
    """A word that has fallen out of use has its count halved, so that in time it gives way to others."""
    present = np.append(counts, 0)[_rows_in(corpus.spellings, old.words)]
    return replace(old, counts=np.maximum(present, np.maximum(old.counts / 2, _LEAST_COUNT)))


def _joined(parts: list[WordVectors], most_words: int) -> WordVectors:
    """The commonest words, each from the first part that has it. Half precision is ample."""
    words = [word for part in parts for word in part.words]
    counts = np.concatenate([part.counts for part in parts], dtype=np.float32)
    rows = distinct(word_keys(words))[0]
    rows = rows[_commonest([words[row] for row in rows.tolist()], counts[rows], most_words)]
    return WordVectors(
        [words[row] for row in rows.tolist()],
        counts[rows],
        np.concatenate([part.inputs for part in parts], dtype=np.float16)[rows],
        np.concatenate([part.outputs for part in parts], dtype=np.float16)[rows],
    )


def _commonest(words: list[str], counts: Floats | Ints, most: int) -> Ints:
    """Ties go by key, since a word's number differs from process to process."""
    return np.lexsort((word_keys(words), -counts))[:most]


def _rows_in(vocabulary: list[str], words: list[str]) -> Ints:
    """Each word's row, or -1."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    return np.array([rows.get(word, -1) for word in words])


def _untrained(counts: dict[str, int], preset: Preset, seed: int, workers: int) -> Any:
    from gensim.models import Word2Vec

    model = Word2Vec(
        sg=int(preset.skip_gram),
        vector_size=preset.dimensions,
        window=preset.window or _WHOLE_POST,
        shrink_windows=preset.window is not None,
        sample=preset.sample,
        negative=preset.negative,
        alpha=preset.alpha,
        min_count=0,
        sorted_vocab=0,
        seed=seed,
        workers=workers,
    )
    model.build_vocab_from_freq(counts)
    return model

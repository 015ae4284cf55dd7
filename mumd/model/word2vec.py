"""Trains word vectors with gensim, afresh or onwards from earlier ones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints, bounds_of
from mumd.errors import TooLittleText
from mumd.model.parts import Part
from mumd.model.recipe import Recipe
from mumd.model.tokens import word_keys

MOST_WORDS = 40_000  # bounds memory and the stored model
_WHOLE_POST = 30  # words on either side, once the commonest are thinned out
_TOKENS_TO_READ = 4_000_000  # over all epochs: bounds the time of a first training,
_TOKENS_TO_REREAD = 2_500_000  # and of one that starts from earlier vectors
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 12
_FADING = 0.8  # earlier vectors are shrunk, or years of training on would make them huge and rigid
_LEAST_COUNT = 0.25


@dataclass(frozen=True)
class WordVectors:
    words: list[str]  # commonest first
    counts: Floats  # words: in proportion to their frequency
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


def train_word2vec(
    corpus: Corpus, recipe: Recipe, seed: int, workers: int = 1, start: WordVectors | None = None
) -> WordVectors:
    """With one worker, the same corpus and seed give the same vectors.

    Training on from `start` keeps its space, and those of its words that the corpus lacks while there is room.
    """
    counts = np.bincount(corpus.words, minlength=len(corpus.spellings))
    common = np.flatnonzero(counts >= recipe.min_count)
    if len(common) < 2:
        raise TooLittleText(f"Topics need two or more words that occur at least {recipe.min_count} times.")
    kept = common[_commonest([corpus.spellings[number] for number in common.tolist()], counts[common])]
    words = [corpus.spellings[number] for number in kept.tolist()]
    model = _untrained(dict(zip(words, counts[kept].tolist(), strict=True)), recipe, seed, workers)
    if start:
        rows = _rows_in(start.words, words)
        model.wv.vectors[rows >= 0] = _FADING * start.inputs[rows[rows >= 0]]
        model.syn1neg[rows >= 0] = _FADING * start.outputs[rows[rows >= 0]]
    budget, fewest = (_TOKENS_TO_REREAD, 1) if start else (_TOKENS_TO_READ, _FEWEST_EPOCHS)
    epochs = recipe.epochs or int(np.clip(round(budget / counts[kept].sum()), fewest, _MOST_EPOCHS))
    texts = _texts(corpus, kept, words)
    model.train(texts, total_examples=len(texts), epochs=epochs)
    trained = WordVectors(
        words, counts[kept].astype(np.float32), model.wv.vectors.astype("f2"), model.syn1neg.astype("f2")
    )
    return _with_old_words(trained, start) if start else trained


def _commonest(words: list[str], counts: Floats | Ints) -> Ints:
    """The rows of the vocabulary. Ties go by key, since a word's number differs from process to process."""
    return np.lexsort((word_keys(words), -counts))[:MOST_WORDS]


def _rows_in(vocabulary: list[str], words: list[str]) -> Ints:
    """Each word's row, or -1."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    return np.array([rows.get(word, -1) for word in words])


def _with_old_words(new: WordVectors, old: WordVectors) -> WordVectors:
    """A word that the corpus lacks has its count halved, so that in time it gives way to others."""
    absent = np.flatnonzero(_rows_in(new.words, old.words) < 0)
    words = new.words + [old.words[row] for row in absent.tolist()]
    counts = np.append(new.counts, np.maximum(old.counts[absent] / 2, _LEAST_COUNT))
    rows = _commonest(words, counts)
    return WordVectors(
        [words[row] for row in rows.tolist()],
        counts[rows],
        np.vstack([new.inputs, old.inputs[absent]])[rows],
        np.vstack([new.outputs, old.outputs[absent]])[rows],
    )


def _texts(corpus: Corpus, kept: Ints, words: list[str]) -> list[list[str]]:
    ranks = np.full(len(corpus.spellings), -1, np.int32)
    ranks[kept] = np.arange(len(kept))
    ranked = ranks[corpus.words]
    known = ranked >= 0
    spelled = np.array(words, object)[ranked[known]].tolist()
    bounds = bounds_of(known.view(np.uint8))[corpus.bounds].tolist()
    return [spelled[start:end] for start, end in pairwise(bounds) if end - start > 1]


def _untrained(counts: dict[str, int], recipe: Recipe, seed: int, workers: int) -> Any:
    from gensim.models import Word2Vec

    model = Word2Vec(
        sg=int(recipe.skip_gram),
        vector_size=recipe.dimensions,
        window=recipe.window or _WHOLE_POST,
        shrink_windows=recipe.window is not None,
        sample=recipe.sample,
        negative=recipe.negative,
        alpha=recipe.alpha,
        min_count=0,
        sorted_vocab=0,
        seed=seed,
        workers=workers,
    )
    model.build_vocab_from_freq(counts)
    return model

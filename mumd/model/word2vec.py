"""Trains word vectors with gensim, afresh or onwards from earlier ones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints, bounds_of
from mumd.errors import TooLittleText
from mumd.model.parts import Part
from mumd.model.recipe import Recipe

MOST_WORDS = 40_000  # bounds memory and the stored model
_WHOLE_POST = 30  # words on either side, once the commonest are thinned out
_TOKENS_TO_READ = 5_000_000  # over all epochs: bounds the time of one training
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 15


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


def train_word2vec(corpus: Corpus, recipe: Recipe, seed: int, workers: int = 1) -> WordVectors:
    """With one worker, the same corpus and seed give the same vectors."""
    counts = np.bincount(corpus.words, minlength=len(corpus.spellings))
    kept = _vocabulary(counts, corpus.spellings, recipe.min_count or _min_count(len(corpus.bounds) - 1))
    words = [corpus.spellings[number] for number in kept.tolist()]
    texts = _texts(corpus, kept, words)
    model = _untrained(dict(zip(words, counts[kept].tolist(), strict=True)), recipe, seed, workers)
    epochs = int(np.clip(round(_TOKENS_TO_READ / counts[kept].sum()), _FEWEST_EPOCHS, _MOST_EPOCHS))
    model.train(texts, total_examples=len(texts), epochs=recipe.epochs or epochs)
    return WordVectors(
        words, counts[kept].astype(np.float32), model.wv.vectors.astype("f2"), model.syn1neg.astype("f2")
    )


def _min_count(texts: int) -> int:
    """A small corpus cannot spare its rare words."""
    return 1 if texts < 300 else 2 if texts < 10_000 else 3


def _vocabulary(counts: Ints, spellings: list[str], min_count: int) -> Ints:
    """Commonest first. Ties go by spelling, since a word's number differs from process to process."""
    common = np.flatnonzero(counts >= min_count).tolist()
    if len(common) < 2:
        raise TooLittleText(f"Fewer than two words occur {min_count} times or more in the posts so far.")
    by_spelling = np.array(sorted(common, key=spellings.__getitem__))
    return by_spelling[np.argsort(-counts[by_spelling], kind="stable")[:MOST_WORDS]]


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

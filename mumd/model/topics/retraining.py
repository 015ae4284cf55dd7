"""Retrains the word vectors. Jobs and results are plain parts, so that another process can do the work."""

import numpy as np

from mumd.model.embedding import meanings
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.recipe import recipe_of
from mumd.model.voices import fair_rows
from mumd.model.word2vec import Corpus, WordVectors, train_word2vec


def job_of(sample: Posts, lexicon: Lexicon, old: WordVectors, preset: str | None, seed: int) -> Part:
    posts = sample[fair_rows(sample)]
    used = np.bincount(posts.words) > 0
    saved = old.save()
    return Part(
        saved.arrays | {"bounds": posts.bounds, "tokens": (np.cumsum(used, dtype=np.int32) - 1)[posts.words]},
        saved.facts | {"spellings": lexicon.spell(np.flatnonzero(used)), "preset": preset, "seed": seed},
    )


def train(job: Part) -> Part:
    """New word vectors, in the space of the old ones. The same job gives the same result."""
    corpus = Corpus(job.arrays["bounds"], job.arrays["tokens"], job.facts["spellings"])
    new = train_word2vec(corpus, recipe_of(job.facts["preset"]), job.facts["seed"])
    return _rotated(new, WordVectors.load(job)).save()


def _rotated(new: WordVectors, old: WordVectors) -> WordVectors:
    """Orthogonal Procrustes on the words that both know."""
    old_rows = {word: row for row, word in enumerate(old.words)}
    rows = np.array([old_rows.get(word, -1) for word in new.words])
    left, _, right = np.linalg.svd(meanings(new)[rows >= 0].T @ meanings(old)[rows[rows >= 0]])
    inputs, outputs = ((vectors @ (left @ right)).astype("f2") for vectors in (new.inputs, new.outputs))
    return WordVectors(new.words, new.counts, inputs, outputs)

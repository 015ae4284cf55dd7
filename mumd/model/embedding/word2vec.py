"""Trains word vectors with gensim, afresh or onwards from earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.errors import TooLittleText
from mumd.model.embedding.corpus import Corpus, rows_in
from mumd.model.embedding.languages import find_languages
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.hashing import distinct
from mumd.model.text.tokeniser import word_keys
from mumd.model.topics.presets import Preset


class TrainingParameters:
    """How much is read. The preset has word2vec's own parameters."""

    whole_post = 30  # words on either side, once the commonest are thinned out
    small_corpus = 100_000  # tokens; below this, a word that occurs twice is worth training
    # A first training reads this many tokens over all its epochs, which bounds its time,
    first_tokens, fewest_epochs, most_epochs = 4_000_000, 2, 20
    # and at least this many: on a few hundred posts, 20 epochs leave all words alike.
    least_tokens, most_epochs_ever = 1_000_000, 150
    growth = 1.5  # in a retraining, a word counts as new by how far its count has passed this multiple
    reads, power = 25, 1.5  # a post is read so many times the share of its words that are new, to this power
    old_text = 0.5  # other text read beside it, as a share of that, so that known words keep their places
    later_tokens = 1_500_000  # bounds a retraining's time
    fading = 0.95  # of old vectors, for each million tokens read, or years of training would make them rigid
    least_count = 0.25  # an unused word's count is halved at each retraining, down to this


_P = TrainingParameters


def train_word2vec(
    corpus: Corpus, preset: Preset, seed: int, workers: int = 1, start: WordVectors | None = None
) -> WordVectors:
    """With one worker, the same corpus and seed give the same vectors.

    Training on from `start` keeps its space, and its other words while there is room.
    """
    corpus = corpus if preset.plain_sums else corpus.without_hashes()
    counts = corpus.counts
    min_count = preset.min_count or (3 if len(corpus.words) > _P.small_corpus else 2)
    common = np.flatnonzero(counts >= min_count)
    if len(common) < 2:
        raise TooLittleText(f"Topics need two or more words that occur at least {min_count} times.")
    texts = corpus.restricted(common[_commonest(corpus.spell(common), counts[common], preset.most_words)])
    trained = _retrained(texts, preset, seed, start) if start else _trained(texts, preset, seed, workers)
    others = [_faded(start, corpus)] if start else []
    if preset.min_count is None:
        others.append(_inferred(corpus, np.flatnonzero((counts > 0) & (counts < min_count)), texts, trained))
    vectors = _joined([trained, *others], preset.most_words)
    return vectors if preset.plain_sums else replace(vectors, languages=find_languages(vectors, corpus, seed))


def _trained(corpus: Corpus, preset: Preset, seed: int, workers: int) -> WordVectors:
    model, tokens = _untrained(corpus, preset, seed, workers), len(corpus.words)
    most = np.clip(_P.least_tokens / tokens, _P.most_epochs, _P.most_epochs_ever)
    epochs = preset.epochs or int(np.clip(round(_P.first_tokens / tokens), _P.fewest_epochs, most))
    model.train(corpus, total_examples=len(corpus), epochs=epochs)
    return WordVectors(corpus.spellings, corpus.counts, model.wv.vectors, model.syn1neg)


def _retrained(corpus: Corpus, preset: Preset, seed: int, start: WordVectors) -> WordVectors:
    rows = rows_in(start.words, corpus.spellings)
    known = rows >= 0
    read = corpus[_novel_rows(corpus, np.where(known, start.counts[rows], 0), seed)]
    model, fading = _untrained(read, preset, seed, workers=1), _P.fading ** (len(read.words) / 1e6)
    # A new word starts at the mean of the known words beside it, since it may be read only once or twice.
    beside = (
        corpus.restricted(np.flatnonzero(~known)).matrix().T
        @ corpus.restricted(np.flatnonzero(known)).matrix()
    )
    for weights, earlier in (model.wv.vectors, start.inputs), (model.syn1neg, start.outputs):
        weights[known] = fading * earlier[rows[known]]
        weights[~known] += beside @ weights[known] / np.maximum(beside.sum(1), 1)[:, None]
    model.train(read, total_examples=len(read), epochs=1)
    return WordVectors(corpus.spellings, corpus.counts, model.wv.vectors, model.syn1neg)


def _novel_rows(corpus: Corpus, earlier_counts: Floats, seed: int) -> Ints:
    """The texts to read, shuffled, each about as often as it has something new to teach."""
    lengths, random = np.diff(corpus.bounds), np.random.default_rng(seed)
    novelty = np.maximum(1 - _P.growth * earlier_counts / corpus.counts, 0)
    reads = _P.reads * (corpus.matrix() @ novelty / np.maximum(lengths, 1)) ** _P.power
    reads += _P.old_text * (reads @ lengths) / lengths.sum()
    reads *= min(_P.later_tokens / max(reads @ lengths, 1), 1)
    times = (reads + random.random(len(reads))).astype(np.int64)
    return random.permutation(np.repeat(np.arange(len(reads)), times))


def _inferred(corpus: Corpus, rare: Ints, texts: Corpus, trained: WordVectors) -> WordVectors:
    """A word too rare to train on takes the mean of the trained words beside it, if there are any."""
    own = corpus.restricted(rare)
    neighbours = own.matrix().T @ texts.matrix()
    totals = neighbours.sum(1)
    rows = np.flatnonzero(totals)
    inputs, outputs = (
        neighbours[rows] @ side / totals[rows, None] for side in (trained.inputs, trained.outputs)
    )
    return WordVectors(own.spell(rows), own.counts[rows], inputs, outputs)


def _faded(old: WordVectors, corpus: Corpus) -> WordVectors:
    """A word that has fallen out of use has its count halved, so that in time it gives way to others."""
    present = np.append(corpus.counts, 0)[rows_in(corpus.spellings, old.words)]
    counts = np.maximum(present, np.maximum(old.counts / 2, _P.least_count))
    # Format 1 had vectors for hashtags. They would hide those of their words.
    return replace(old, words=[word.removeprefix("#") for word in old.words], counts=counts)


def _joined(parts: list[WordVectors], most_words: int) -> WordVectors:
    """The commonest words, each from the first part that has it. Half precision is ample."""
    words = [word for part in parts for word in part.words]
    counts = np.concatenate([part.counts for part in parts], dtype=np.float32)
    rows = distinct(word_keys(words))[0]
    rows = rows[_commonest([words[row] for row in rows.tolist()], counts[rows], most_words)]
    return WordVectors(
        [words[row] for row in rows.tolist()],
        counts[rows],
        np.concatenate([part.inputs for part in parts])[rows].astype(np.float16),
        np.concatenate([part.outputs for part in parts])[rows].astype(np.float16),
    )


def _commonest(words: list[str], counts: Floats | Ints, most: int) -> Ints:
    """Ties go by key, since a word's number differs from process to process."""
    return np.lexsort((word_keys(words), -counts))[:most]


def _untrained(corpus: Corpus, preset: Preset, seed: int, workers: int) -> Any:
    from gensim.models import Word2Vec

    model = Word2Vec(
        sg=int(preset.skip_gram),
        vector_size=preset.dimensions,
        window=preset.window or _P.whole_post,
        shrink_windows=preset.window is not None,
        sample=preset.sample,
        negative=preset.negative,
        alpha=preset.alpha,
        min_count=0,
        sorted_vocab=0,
        seed=seed,
        workers=workers,
    )
    model.build_vocab_from_freq(
        dict(zip(corpus.spellings, np.maximum(corpus.counts, 1).tolist(), strict=True))
    )
    return model

"""Retrains the word vectors, and checks the result.

Jobs and results are plain parts, so that another process can do the work.
"""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Ints
from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word2vec import train_word2vec
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.parts import Part
from mumd.model.sampling.author_cap import fair_rows
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.topics.components import Components
from mumd.model.topics.first_model import FEWEST_TEXTS
from mumd.model.topics.presets import Preset


class SwapParameters:
    alpha = 0.1  # the learning rate; below that of a first training, so that fewer posts change topic
    checked_posts = 20_000
    least_agreement = 0.4  # of posts keep their topic, beyond chance; sound retrainings give 0.6 and more
    most_posts_lost = 0.02  # the share of posts that had a known word and would have none
    outgrown = 0.15  # a model that lacks this share of the tokens that the new one knows is not worth keeping


_P = SwapParameters


class Unsound(Exception):
    """The retrained embedding must not be used. The message says why."""


def job_of(sample: Posts, lexicon: Lexicon, old: WordVectors, seed: int) -> Part:
    posts = sample[fair_rows(sample)]
    corpus = Corpus(posts.bounds, posts.words, lexicon.words).restricted(
        np.flatnonzero(np.bincount(posts.words))
    )
    saved = old.save()
    return Part(
        saved.arrays | {"bounds": corpus.bounds, "tokens": corpus.words},
        saved.facts | {"spellings": corpus.spellings, "seed": seed},
    )


def train(job: Part) -> Part:
    """The old word vectors, trained on with the sample. The same job gives the same result."""
    corpus = Corpus(job.arrays["bounds"], job.arrays["tokens"], job.facts["spellings"])
    vectors = train_word2vec(corpus, Preset(alpha=_P.alpha), job.facts["seed"], start=WordVectors.load(job))
    return vectors.save()


def expected_unknown(posts: Posts, embedding: Embedding) -> float:
    """The share of unknown words in more text like the posts that were trained on.

    It is those unknown even here, and Good and Turing's estimate: those that occur just once.
    """
    once = np.flatnonzero(np.bincount(posts.words) == 1)
    unknown = np.count_nonzero(~embedding.knows(posts.words)) + np.count_nonzero(embedding.knows(once))
    return int(unknown) / max(len(posts.words), 1)


@dataclass(frozen=True)
class Swap:
    components: Components  # in the new embedding
    kept: float  # the share of posts that keep their topic
    outgrown: bool  # the topics should be found anew


def check_swap(components: Components, old: Embedding, new: Embedding, posts: Posts, is_young: bool) -> Swap:
    """Raises Unsound if the new embedding is broken, or if topics worth keeping do not survive it."""
    before, after = old.embed(posts), new.embed(posts)
    if not np.isfinite(new.source.inputs).all() or not np.isfinite(new.source.outputs).all():
        raise Unsound("its vectors are not finite")
    if np.count_nonzero(before.known & ~after.known) > _P.most_posts_lost * len(posts):
        raise Unsound("it knows fewer of the posts")
    both = before.known & after.known
    if np.count_nonzero(after.known) < FEWEST_TEXTS:
        raise Unsound("there are too few posts to check it on")
    if not both.any():
        return Swap(components, 0.0, outgrown=True)
    # A post that the old embedding did not understand says nothing of where its topic has gone.
    understood = both & before.understood
    both = understood if np.count_nonzero(understood) >= FEWEST_TEXTS else both
    moved = components.carried_over(before.vectors[both], after.vectors[both])
    was = components.mixture.likeliest(before.vectors[both])
    is_now = moved.mixture.likeliest(after.vectors[both])
    kept, survive = float(np.mean(was == is_now)), _agree(was, is_now)
    words_gained = (before.unknown.sum() - after.unknown.sum()) / len(posts.words)
    if not (survive or is_young or words_gained > _P.outgrown):
        raise Unsound(f"only {kept:.0%} of posts would keep their topic")
    return Swap(moved, kept, outgrown=is_young or not survive)


def _agree(first: Ints, second: Ints) -> bool:
    """Cohen's kappa, since few topics often agree by chance."""
    size = max(first.max(), second.max()) + 1
    chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size) / len(first) ** 2
    return bool(np.mean(first == second) - chance >= _P.least_agreement * (1 - chance))

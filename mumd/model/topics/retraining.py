"""Retrains the word vectors, and checks the result.

Jobs and results are plain parts, so that another process can do the work.
"""

import numpy as np

from mumd.arrays import Ints
from mumd.model.embedding import Embedding
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.recipe import Recipe
from mumd.model.topics.roster import Roster
from mumd.model.voices import fair_rows
from mumd.model.word2vec import Corpus, WordVectors, train_word2vec

ALPHA = 0.1  # half that of a first training, so that fewer posts change topic at a swap
CHECKED_POSTS = 20_000
LEAST_AGREEMENT = 0.4  # of posts keep their topic, beyond chance; sound retrainings give 0.6 and more
MOST_POSTS_LOST = 0.02  # share of posts that had a known word and would have none
OUTGROWN = 0.15  # a model that lacks this share of the tokens that the new one knows is not worth keeping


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
    return train_word2vec(corpus, Recipe(alpha=ALPHA), job.facts["seed"], start=WordVectors.load(job)).save()


def expected_unknown(posts: Posts) -> float:
    """The share of new words in further text of the same kind, by Good and Turing's estimate."""
    return int(np.count_nonzero(np.bincount(posts.words) == 1)) / max(len(posts.words), 1)


def carry_over(roster: Roster, old: Embedding, new: Embedding, posts: Posts) -> tuple[Roster, float]:
    """The topics in the new embedding, and the share of posts that keep theirs. Raises Unsound."""
    before, after = old.embed(posts[:CHECKED_POSTS]), new.embed(posts[:CHECKED_POSTS])
    both = before.known & after.known
    if not np.isfinite(after.vectors).all():
        raise Unsound("its vectors are not finite")
    if (before.known & ~after.known).sum() > MOST_POSTS_LOST * len(both):
        raise Unsound("it knows fewer of the posts")
    if not both.any():
        return roster, 0.0
    moved = roster.carried_over(before.vectors[both], after.vectors[both])
    was, is_now = roster.mixture.likeliest(before.vectors[both]), moved.mixture.likeliest(after.vectors[both])
    kept = float(np.mean(was == is_now))
    tokens = posts.bounds[len(both)]
    is_outgrown = before.unknown.sum() - after.unknown.sum() > OUTGROWN * tokens
    if not is_outgrown and not _agree(was, is_now):
        raise Unsound(f"only {kept:.0%} of posts would keep their topic")
    return moved, kept


def _agree(first: Ints, second: Ints) -> bool:
    """Cohen's kappa, since few topics often agree by chance."""
    size = max(first.max(), second.max()) + 1
    chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size) / len(first) ** 2
    return bool(np.mean(first == second) - chance >= LEAST_AGREEMENT * (1 - chance))

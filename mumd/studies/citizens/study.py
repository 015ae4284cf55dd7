"""Runs the steps in the paper's order, and gathers their tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from mumd.arrays import Ints
from mumd.consumers.vectors import read_vectors
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.sampling.author_cap import fair_rows
from mumd.model.topics.presets import Preset
from mumd.settings.inputs import InputSettings
from mumd.settings.studies import CitizensSettings, StudySettings
from mumd.studies.citizens import tables
from mumd.studies.citizens.communities import find_communities, require_users
from mumd.studies.citizens.documents import DocumentMaker, train_on_documents
from mumd.studies.citizens.maps import histogram
from mumd.studies.citizens.periods import compare_periods, period_starts
from mumd.studies.results import Results
from mumd.studies.training import train_on_tweets
from mumd.studies.tweets import Progress, Tweets, read_tweets

FEWEST_CHARACTERS = 20


def study_citizens(
    paths: Sequence[Path],
    inputs: InputSettings,
    study: StudySettings,
    settings: CitizensSettings,
    progress: Progress,
) -> Results:
    if "min_chars" not in inputs.model_fields_set:
        inputs = inputs.model_copy(update={"min_chars": FEWEST_CHARACTERS})
    tweets, published = read_tweets(paths, inputs, progress), bool(settings.preset)
    lengths = np.bincount(tweets.owners, np.diff(tweets.posts.bounds)).astype(np.int64)
    require_users(int(np.sum(lengths >= settings.min_words)), _active(settings, "words"))
    unit, starts = period_starts(tweets.posts.times, settings.period)
    fair = fair_rows(tweets.posts)

    progress("Reading the word vectors" if study.vectors else "Training word vectors")
    embedding = Embedding(_vectors(tweets, fair, study, published), tweets.lexicon, plain_sums=published)
    maker = DocumentMaker(tweets, embedding, published, settings.min_words)
    documents = maker.documents()
    require_users(len(documents.users), _active(settings, "known words"))

    progress("Computing the gap statistic")
    communities = find_communities(documents.vectors, settings, study.seed)

    progress("Describing and mapping the communities")
    found = {
        "tweet_lengths": histogram(tweets.characters, "tweets"),
        "document_lengths": histogram(lengths, "users", doubling=True),
        "gap": tables.gap(communities.gap),
        **tables.communities(tweets, documents, communities, fair),
        **tables.users(tweets, documents, communities, study.seed),
    }
    progress("Comparing periods")
    found |= compare_periods(maker, communities, starts, fair)
    figures = tweets.facts() | {
        "preset": settings.preset,
        "seed": study.seed,
        "vocabulary": len(embedding.source.words),
        "min_chars": inputs.min_chars,
        "min_words": settings.min_words,
        "active_users": len(documents.users),
        "mean_characters": float(tweets.characters.mean()),
        "mean_document_words": float(lengths.mean()),
        "communities": len(communities),
        "communities_chosen_by": communities.chosen_by,
        "gap_choice": communities.gap.choice[0],
        "one_subject": len(found["communities"].filter(pl.col("kind") == "one subject")),
        "period": unit,
    }
    return Results(figures, found)


def _active(settings: CitizensSettings, what: str) -> str:
    return f"users with {settings.min_words:,} {what} or more (--min-words)"


def _vectors(tweets: Tweets, fair: Ints, study: StudySettings, published: bool) -> WordVectors:
    if study.vectors:
        return read_vectors(study.vectors)
    if published:
        return train_on_documents(tweets, study.seed)
    return train_on_tweets(tweets, fair, Preset(), study.seed)

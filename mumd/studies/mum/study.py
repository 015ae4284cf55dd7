"""Runs the steps in the paper's order, and gathers their tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mumd.model.scores import NO_TOPIC
from mumd.settings.inputs import InputSettings
from mumd.settings.studies import MumSettings, StudySettings
from mumd.studies.lists import read_hashtags, read_labels, read_words
from mumd.studies.mum import labelled, relevance, tables
from mumd.studies.mum.comparison import MethodComparison
from mumd.studies.mum.examples import LabelledTweets, find_examples
from mumd.studies.mum.profiles import build_profiles, find_groups
from mumd.studies.mum.snapshot import for_daemon, save_snapshot
from mumd.studies.mum.topics import find_topics
from mumd.studies.results import Results
from mumd.studies.tweets import Progress, Tweets, read_tweets

PAPER_GROUPS = 5


@dataclass(frozen=True)
class Given:
    """The tweets, and the researcher's lists as they apply to them."""

    tweets: Tweets
    labels: pl.Series | None  # users
    unmatched_labels: int
    words: list[str]
    examples: LabelledTweets | None
    example_user: int | None


def study_mum(
    paths: Sequence[Path],
    inputs: InputSettings,
    study: StudySettings,
    settings: MumSettings,
    progress: Progress,
) -> Results:
    given = _read(paths, inputs, study, settings, progress)
    tweets, published = given.tweets, bool(settings.preset)
    model = find_topics(tweets, study, settings, progress)
    topics = for_daemon(tweets, model, settings.preset, study.seed)

    progress("Profiling and grouping the users")
    profiles = build_profiles(tweets, model.weigh, len(model.mixture))
    groups = find_groups(
        profiles, settings.groups or (PAPER_GROUPS if published else None), published, study.seed
    )
    people = tables.people(tweets, groups, given.labels)
    results = Results(
        tweets.facts(no_known_word=int((profiles.topics == NO_TOPIC).sum()))
        | {
            "preset": settings.preset,
            "seed": study.seed,
            "vocabulary": len(model.embedding.source.words),
            "topics": len(model.mixture),
            "topics_chosen_by": model.chosen_by,
            "topic_elbow": model.curve.elbow,
            "groups": groups.count,
            "group_elbow": groups.curve.elbow,
            "recognition": profiles.recognition(),
            "length_effect": profiles.length_effect(tweets),
        },
        {
            "topic_elbow": tables.curve(model.curve, "topics"),
            "topics": tables.topics(topics.register(), model, profiles),
            "assignments": tables.assignments(tweets, profiles),
            "responsibilities": tables.responsibilities(tweets, model, profiles, given.example_user),
            "profiles": tables.profiles(people, profiles),
            "group_elbow": tables.curve(groups.curve, "groups"),
            "groups": people.select("user", "group"),
            "group_summary": tables.group_summary(tweets, profiles, groups, topics.register()),
        },
    )
    if given.labels is not None:
        results.tables["label_spread"] = labelled.spread(people)
        results.figures |= {
            "label_agreement": labelled.agreement(people),
            "unmatched_labels": given.unmatched_labels,
        }

    progress("Finding each user's most relevant words")
    results.tables |= relevance.word_tables(tweets, people, given.words)
    results.figures["listed_words"] = given.words

    if given.examples or settings.lda:
        comparison = MethodComparison(tweets, given.labels, published, study.seed, profiles, groups)
        if given.examples:
            comparison.add_classifiers(given.examples, progress)
        comparison.add_lda(model, progress)
        results.tables |= comparison.tables()
    if settings.snapshot:
        save_snapshot(settings.snapshot, topics, tweets.lexicon)
    return results


def _read(
    paths: Sequence[Path],
    inputs: InputSettings,
    study: StudySettings,
    settings: MumSettings,
    progress: Progress,
) -> Given:
    """Every fault in the inputs shows here, before anything is trained."""
    labels = read_labels(settings.labels, inputs) if settings.labels else {}
    hashtags = read_hashtags(settings.hashtags, inputs) if settings.hashtags else {}
    words = read_words(settings.words, inputs) if settings.words else []
    tweets = read_tweets(paths, inputs, progress)
    matched, unmatched = (
        labelled.labels_of(tweets.users, labels, settings.labels) if settings.labels else (None, 0)
    )
    return Given(
        tweets,
        matched,
        unmatched,
        words,
        find_examples(tweets, hashtags, settings.hashtags, study.seed) if settings.hashtags else None,
        labelled.find_user(tweets.users, settings.example_user) if settings.example_user else None,
    )

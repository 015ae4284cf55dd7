"""Profiles users by the other methods, then groups and scores them just as the MUM's."""

import polars as pl

from mumd.studies.mum import labelled, tables
from mumd.studies.mum.examples import LabelledTweets
from mumd.studies.mum.lda import Lda
from mumd.studies.mum.profiles import Groups, UserShares, build_profiles, find_groups
from mumd.studies.mum.supervised import Classifier, classifiers
from mumd.studies.mum.topics import FittedTopics
from mumd.studies.tweets import Progress, Tweets


class MethodComparison:
    def __init__(
        self,
        tweets: Tweets,
        labels: pl.Series | None,
        published: bool,
        seed: int,
        mum: UserShares,
        groups: Groups,
    ) -> None:
        self._tweets, self._labels, self._published, self._seed = tweets, labels, published, seed
        self._group_count = groups.count
        self._tables: dict[str, pl.DataFrame] = {}
        self._scores: list[dict[str, object]] = []
        self._spreads: list[pl.DataFrame] = []
        self._score("MUM", mum, tables.people(tweets, groups, labels))

    def add_classifiers(self, examples: LabelledTweets, progress: Progress) -> None:
        tests = []
        for method, learner in classifiers(self._seed).items():
            progress(f"Training the baseline: {method}")
            classifier = Classifier(self._tweets, examples, learner)
            tests.append({"method": method, "held_out": int(examples.held_out.sum())} | classifier.test())
            self._add(
                method, build_profiles(self._tweets, classifier.weigh, len(examples.names)), examples.names
            )
        self._tables |= {"hashtag_topics": examples.counts, "classifiers": pl.DataFrame(tests)}

    def add_lda(self, model: FittedTopics, progress: Progress) -> None:
        progress("Fitting LDA")
        count = len(model.mixture)
        lda = Lda(self._tweets, model.rows, count, self._seed)
        self._add("LDA", build_profiles(self._tweets, lda.weigh, count), None)
        self._tables["lda_topics"] = pl.DataFrame({"topic": range(count), "words": lda.top_words()})

    def tables(self) -> dict[str, pl.DataFrame]:
        spreads = {"method_label_spread": pl.concat(self._spreads)} if self._spreads else {}
        return self._tables | {"methods": pl.DataFrame(self._scores)} | spreads

    def _add(self, method: str, profiles: UserShares, names: list[str] | None) -> None:
        groups = find_groups(profiles, self._group_count, self._published, self._seed)
        people = tables.people(self._tweets, groups, self._labels)
        self._tables[f"profiles_{method.lower().replace(' ', '_')}"] = tables.profiles(
            people, profiles, names
        )
        self._score(method, profiles, people)

    def _score(self, method: str, profiles: UserShares, people: pl.DataFrame) -> None:
        scores: dict[str, object] = {
            "method": method,
            "topics": profiles.halves.shape[2],
            "groups": people["group"].drop_nulls().n_unique(),
            "recognition": profiles.recognition(),
            "length_effect": profiles.length_effect(self._tweets),
        }
        if self._labels is not None:
            scores["label_agreement"] = labelled.agreement(people)
            self._spreads.append(labelled.spread(people).select(pl.lit(method).alias("method"), pl.all()))
        self._scores.append(scores)

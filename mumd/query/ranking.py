"""Orders texts by how much likelier a user, or a group, is than the crowd to post on their topics."""

import time

import numpy as np

from mumd.arrays import Floats
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.replies import RankedText, TextTopics

_SAMPLED_USERS = 2000
_SAMPLE_SECONDS = 30.0  # for which the sample is kept
_PRIOR_POSTS = 30  # the users who resemble one weigh as much as so many of their own posts
_TELLING_POSTS = 20  # posts are not independent, so more do not narrow the resemblance further
_SMOOTHING_POSTS = 10  # of the crowd's, added to each sampled user
_LEAST_SHARE = 1e-4


class Ranker:
    """Smooths a profile by empirical Bayes, towards the sampled users likely to have written its posts."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._sampled: tuple[float, ProfileTable] | None = None

    def for_user(
        self, texts: list[TextTopics], user: ProfileTable, catalogue: Catalogue, recent: bool
    ) -> list[RankedText]:
        """By lifetime and recent shares alike, or by the `recent` ones alone."""
        others, crowd, names = self._sample(catalogue, recent)
        own, posts = _blended(user, recent)[0], int(user.posts[0])
        others = np.vstack([others[names != user.users[0]], crowd])
        likelihoods = min(posts, _TELLING_POSTS) * np.log(others) @ own
        weights = np.exp(likelihoods - likelihoods.max())
        expected = (posts * own + _PRIOR_POSTS * weights @ others / weights.sum()) / (posts + _PRIOR_POSTS)
        shown = user.recent[0] if recent and user.recent.any() else user.lifetime[0]
        return _ranked(texts, shown, expected / crowd, catalogue)

    def for_group(self, texts: list[TextTopics], group: int, catalogue: Catalogue) -> list[RankedText]:
        shares, crowd = catalogue.shares_of(group), self._sample(catalogue, recent=False)[1]
        return _ranked(texts, shares, (shares + _LEAST_SHARE) / crowd, catalogue)

    def _sample(self, catalogue: Catalogue, recent: bool) -> tuple[Floats, Floats, Floats]:
        """The sampled users' smoothed shares (users × topics), the crowd's, and the users' ids."""
        if not self._sampled or time.monotonic() - self._sampled[0] > _SAMPLE_SECONDS:
            self._sampled = time.monotonic(), self._lookup.sample(_SAMPLED_USERS)[0]
        table = self._sampled[1]
        # Topics may have been born or merged between the reading of the sample and of the catalogue.
        known = table.topics < len(catalogue.columns)
        counts = np.zeros((len(catalogue.topics), len(table.users)))
        np.add.at(
            counts, catalogue.columns[table.topics[known]], _blended(table, recent).T[known] * table.posts
        )
        crowd = counts.sum(1) / max(counts.sum(), 1) + _LEAST_SHARE
        smoothed = (counts.T + _SMOOTHING_POSTS * crowd) / (table.posts[:, None] + _SMOOTHING_POSTS)
        return smoothed, crowd, np.array(table.users, object)


def _blended(table: ProfileTable, recent: bool) -> Floats:
    dated = np.where(table.recent.any(1, keepdims=True), table.recent, table.lifetime)
    return dated if recent else (dated + table.lifetime) / 2


def _ranked(texts: list[TextTopics], shares: Floats, lifts: Floats, catalogue: Catalogue) -> list[RankedText]:
    ranked = []
    for index, text in enumerate(texts):
        columns = [catalogue.column_of(topic.id) for topic in text.topics]
        weights = np.array([topic.share / 100 for topic in text.topics])
        lift, share = float(np.prod(lifts[columns] ** weights)), float(100 * weights @ shares[columns])
        ranked.append(RankedText(index, text.text, lift if columns else 0.0, text.topics, share))
    return sorted(ranked, key=lambda text: -text.score)

"""Turns any method's weights for tweets into profiles, and profiles into groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.clustering.kmeans import Curve, KMeans, sums_by
from mumd.model.groups.fit import cluster_users, group_count, user_curve
from mumd.model.scores import NO_TOPIC
from mumd.model.text.lexicon import Posts
from mumd.state.profiles.update import REGULAR_POSTS
from mumd.studies.ranking import by_size, ranks_within
from mumd.studies.tweets import Tweets

NO_GROUP = -1
_FEWEST_REGULARS = 20  # with fewer, thin profiles are better than none
_RECOGNISED_TWEETS, _FEWEST_RECOGNISED, _MOST_RECOGNISED = 20, 5, 2_000

Weigh = Callable[[Posts], tuple[Floats, Mask]]  # posts × topics, and which posts it can judge


@dataclass(frozen=True)
class UserShares:
    topics: Ints  # tweets: the strongest, or NO_TOPIC
    weights: Floats  # tweets: the strongest's
    halves: Floats  # users × 2 × topics: summed over their earlier and their later tweets
    tweets: Ints  # users: those with a topic

    @property
    def shares(self) -> Floats:
        """users × topics; zero for a user with no tweet to go by."""
        return _as_shares(self.halves.sum(1))

    def recognition(self) -> float | None:
        """The mean reciprocal rank of a user's later half among all users', given the earlier."""
        users = np.flatnonzero(self.tweets >= _RECOGNISED_TWEETS)[:_MOST_RECOGNISED]
        if len(users) < _FEWEST_RECOGNISED:
            return None
        roots = np.sqrt(_as_shares(self.halves[users]))
        likeness = roots[:, 0] @ roots[:, 1].T
        return float(np.mean(1 / np.sum(likeness >= likeness.diagonal()[:, None], 1)))

    def length_effect(self, tweets: Tweets) -> float:
        """The share of the variance of log length in words that a tweet's topic explains."""
        scored = self.topics != NO_TOPIC
        logs, topics = np.log1p(np.diff(tweets.posts.bounds)[scored]), self.topics[scored]
        means = np.bincount(topics, logs) / np.maximum(np.bincount(topics), 1)
        return float(means[topics].var() / max(logs.var(), 1e-9))


def build_profiles(tweets: Tweets, weigh: Weigh, topics: int) -> UserShares:
    strongest, weights = np.full(len(tweets), NO_TOPIC, np.int32), np.zeros(len(tweets), np.float32)
    sums, halves = np.zeros((2 * len(tweets.users), topics), np.float32), _halves(tweets)
    for rows, posts in tweets.chunks():
        shares, judged = weigh(posts)
        rows, shares = rows[judged], shares[judged]
        strongest[rows], weights[rows] = shares.argmax(1), shares.max(1)
        touched, places = np.unique(halves[rows], return_inverse=True)
        sums[touched] += sums_by(places, shares, len(touched))
    counts = np.bincount(tweets.owners[strongest != NO_TOPIC], minlength=len(tweets.users))
    return UserShares(strongest, weights, sums.reshape(-1, 2, topics), counts)


def _halves(tweets: Tweets) -> Ints:
    """Twice the author's row, plus one for the later half of their tweets."""
    later = 2 * ranks_within(tweets.owners, tweets.posts.times) > np.bincount(tweets.owners)[tweets.owners]
    halves: Ints = 2 * tweets.owners + later
    return halves


def _as_shares(sums: Floats) -> Floats:
    shares: Floats = sums / np.maximum(sums.sum(-1, keepdims=True), 1e-9)
    return shares


@dataclass(frozen=True)
class Groups:
    curve: Curve
    members: Ints  # users: their group, 0 being the largest, or NO_GROUP
    distances: Floats  # users: squared, to their group's centre

    @property
    def count(self) -> int:
        return int(self.members.max()) + 1


def find_groups(profiles: UserShares, count: int | None, published: bool, seed: int) -> Groups:
    """The paper clusters everyone's percentages; we cluster the square roots of regular users' shares."""
    points = 100 * profiles.shares if published else np.sqrt(profiles.shares)
    shaping = np.flatnonzero(profiles.tweets >= REGULAR_POSTS)
    if published or len(shaping) < _FEWEST_REGULARS:
        shaping = np.flatnonzero(profiles.tweets)
    sample = points[np.random.default_rng(seed).permutation(shaping)]
    curve = user_curve(sample, seed)
    centres = cluster_users(sample, count or group_count(curve), seed).centres
    clusters = KMeans(points, seed, cosine=False).assign(centres)
    members, profiled = np.full(len(points), NO_GROUP), profiles.tweets > 0
    members[profiled] = by_size(clusters.labels[profiled])
    return Groups(curve, members, clusters.distances)

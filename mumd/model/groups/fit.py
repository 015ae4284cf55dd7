"""Groups of like-minded users: k-means on the square roots of their topic shares."""

from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.clustering.kmeans import Clusters, Curve, KMeans, best_pairs
from mumd.model.hashing import keys_of
from mumd.model.parts import Part
from mumd.model.views import Group, Regrouping


class GroupParameters:
    """The constants of the grouping. Where there are two values, the second is for `few_users` or fewer."""

    most_groups = 30  # the largest number that the elbow considers
    users_per_group = 3  # the smallest average size that it considers
    searched_users = 2_000  # k-means runs on so many; the rest move the centres by mini-batches
    few_users = 200  # so few can be searched thoroughly; with more, a search is partly luck
    most_restarts = 80
    restart_budget = 10_000  # restarts times users
    tolerance = 1.02, 1.002  # the old centres stay while their inertia is within this factor of the best
    near_elbow = 0.8  # their number stays while the curve's depth there is this share of the greatest
    same_group = 0.3  # the Jaccard index of members at which a group keeps its id
    fits_kept = 60
    topics_shown = 3
    members_shown = 10


_P = GroupParameters
_NO_FIT = Part(
    {
        "centres": np.zeros((0, 0), np.float32),
        "ids": np.zeros(0, np.int64),
        "users": np.zeros(0, np.uint64),
        "memberships": np.zeros(0, np.int64),
    },
    {"wanted": 0, "next_id": 0, "history": []},
)


def fit_groups(
    users: list[str],
    shares: Floats,
    is_subject: Mask,
    previous: Part | None,
    count: int | None,
    seed: int,
    now: float | None,
) -> tuple[Part, list[Group], list[Regrouping]]:
    """What the next fit needs, the groups (largest first) and their history. `shares`: users × topic ids."""
    previous = previous or _NO_FIT
    history = msgspec.convert(previous.facts["history"], list[Regrouping], str_keys=True)
    if not users:
        return previous, [], history
    keys = keys_of(pl.Series(users, dtype=pl.String))
    order = np.argsort(keys)  # shuffles, and makes the order in which users came irrelevant
    keys, roots = keys[order], np.sqrt(shares[order]).astype(np.float32)
    old_centres = _padded(previous.arrays["centres"], roots.shape[1])
    wanted, count = (count, count) if count else _next_count(roots, seed, previous)
    clusters = cluster_users(roots, count, seed, old_centres)
    ids = _ids(clusters, roots, old_centres, previous)
    memberships = ids[clusters.labels]
    history = [*history, _regrouping(previous, keys, memberships, now)][-_P.fits_kept :]
    part = Part(
        {"centres": clusters.centres, "ids": ids, "users": keys, "memberships": memberships},
        {
            "wanted": wanted,
            "next_id": max(previous.facts["next_id"], int(ids.max()) + 1),
            "history": msgspec.to_builtins(history, str_keys=True),
        },
    )
    names = [users[row] for row in order.tolist()]
    groups = [
        _described(row, int(ids[row]), clusters, names, is_subject) for row in np.unique(clusters.labels)
    ]
    return part, sorted(groups, key=lambda group: -group.share), history


def user_curve(roots: Floats, seed: int) -> Curve:
    """Heterogeneity against the number of groups. `roots` is users × topics, in no order."""
    largest = min(_P.most_groups, max(len(roots) // _P.users_per_group, 1))
    means, restarts = KMeans(roots[: _P.searched_users], seed, cosine=False), _restarts(roots)
    curves = [means.curve(largest, steps=6) for _ in range(max(restarts // 8, 1))]
    # With few users, one run's luck at each size moves the elbow.
    lowest = np.min([np.interp(curves[0].sizes, one.sizes, one.heterogeneity) for one in curves], 0)
    return replace(curves[0], heterogeneity=lowest)


def _restarts(roots: Floats) -> int:
    budget = _P.restart_budget * min(_P.few_users / len(roots), 1)
    return int(np.clip(budget // len(roots), 2, _P.most_restarts))


def group_count(curve: Curve) -> int:
    """The elbow, or one more if it is blunt: splitting a group misleads less than joining two."""
    return curve.elbow if curve.is_sharp else min(curve.elbow + 1, int(curve.sizes[-1]))


def _next_count(roots: Floats, seed: int, previous: Part) -> tuple[int, int]:
    """The elbow's number of groups, and the number to use: a small change must be asked for twice."""
    curve, present = user_curve(roots, seed), len(previous.arrays["centres"])
    wanted, depths = group_count(curve), curve.depths
    still_fits = np.interp(present, curve.sizes, depths) > _P.near_elbow * depths.max()
    if still_fits and len(roots) > _P.few_users and not curve.is_sharp:
        return present, present
    is_accepted = wanted == previous.facts["wanted"] or abs(wanted - present) >= wanted / 4
    return wanted, wanted if is_accepted else present


def cluster_users(roots: Floats, count: int, seed: int, earlier: Floats | None = None) -> Clusters:
    """Keeps to the `earlier` centres if they still fit."""
    searched = KMeans(roots[: _P.searched_users], seed, cosine=False)
    best = min((searched.fit(count) for _ in range(_restarts(roots))), key=lambda fit: fit.distances.sum())
    if earlier is not None and len(earlier) == count:
        kept = searched.refine(earlier, steps=20)
        if kept.distances.sum() <= _P.tolerance[len(roots) <= _P.few_users] * best.distances.sum():
            best = kept
    return best if len(roots) <= _P.searched_users else KMeans(roots, seed, cosine=False).follow(best.centres)


def _padded(centres: Floats, topics: int) -> Floats:
    return np.pad(centres[:, :topics], ((0, 0), (0, max(topics - centres.shape[1], 0))))


def _ids(clusters: Clusters, roots: Floats, old_centres: Floats, previous: Part) -> Ints:
    """A group takes the id of the earlier one that would hold most nearly the same users, or a new id."""
    ids = np.full(len(clusters.centres), -1)
    if len(old_centres):
        shared = np.zeros((len(ids), len(old_centres)))
        np.add.at(shared, (clusters.labels, KMeans(roots, 0, cosine=False).assign(old_centres).labels), 1)
        overlaps = shared / np.maximum(shared.sum(0) + shared.sum(1, keepdims=True) - shared, 1)
        for new, old in best_pairs(overlaps, _P.same_group):
            ids[new] = previous.arrays["ids"][old]
    ids[ids < 0] = previous.facts["next_id"] + np.arange(np.count_nonzero(ids < 0))
    return ids


def _regrouping(previous: Part, keys: Keys, memberships: Ints, now: float | None) -> Regrouping:
    _, before, after = np.intersect1d(previous.arrays["users"], keys, return_indices=True)
    moves = zip(previous.arrays["memberships"][before].tolist(), memberships[after].tolist(), strict=True)
    flows = sorted((source, target, users) for (source, target), users in Counter(moves).items())
    return Regrouping(now, dict(Counter(memberships.tolist())), flows)


def _described(row: int, group: int, clusters: Clusters, users: list[str], is_subject: Mask) -> Group:
    members, centre = np.flatnonzero(clusters.labels == row), clusters.centres[row]
    others = np.bincount(clusters.labels[clusters.labels != row], minlength=len(clusters.centres))
    excess = (centre - others @ clusters.centres / max(others.sum(), 1)) * is_subject
    topics = [topic for topic in np.argsort(-excess)[: _P.topics_shown].tolist() if excess[topic] > 0]
    typical = members[np.argsort(clusters.distances[members], kind="stable")[: _P.members_shown]]
    return Group(
        group,
        topics,
        100 * len(members) / len(users),
        [users[member] for member in typical.tolist()],
        {topic: float(centre[topic]) for topic in np.flatnonzero(centre).tolist()},
    )

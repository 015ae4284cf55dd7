"""Patterns across users, from the fair sample of regulars: tastes that go together, and a map."""

import numpy as np

from mumd.arrays import Floats
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.replies import Association, GroupMap, GroupPlace, UserPlace

_CORRELATED_USERS = 5000  # a correlation is then within about 0.03 of everyone's
_FEWEST_HOLDERS = 3  # two users who share two rare topics would otherwise top the list
_MAPPED_USERS = 1500  # more would only hide each other
_LAYOUT_STEPS = 100
_PULL = 4  # a user at one group's centre lies e to the minus this of the way to its neighbour
_SPREAD = 0.15  # of the gap between groups, at most, or they would cover each other


def associations(lookup: Lookup, topic: int | None) -> list[Association]:
    table, catalogue = lookup.sample(_CORRELATED_USERS)
    asked = None if topic is None else catalogue.column_of(topic)
    columns = np.flatnonzero(np.count_nonzero(table.lifetime, axis=0) >= _FEWEST_HOLDERS)
    if len(columns) < 2:
        return []
    centred = table.lifetime[:, columns] - table.lifetime[:, columns].mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    correlations = centred.T @ centred
    if asked is None:
        firsts, seconds = np.triu_indices(len(columns), 1)
    else:
        firsts, seconds = np.nonzero(np.outer(columns == asked, columns != asked))
    order = np.argsort(-correlations[firsts, seconds], kind="stable")
    ids, labels = table.topics[columns].tolist(), catalogue.labels
    return [
        Association(ids[a], labels[ids[a]], ids[b], labels[ids[b]], float(correlations[a, b]))
        for a, b in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True)
    ]


def group_map(lookup: Lookup) -> GroupMap:
    table, catalogue = lookup.sample(_MAPPED_USERS)
    if not catalogue.groups:
        return GroupMap([], [])
    by_id = np.argsort([group.id for group in catalogue.groups])  # so that the map keeps its bearings
    anchors = _laid_flat(catalogue.centres[by_id])[np.argsort(by_id)]
    places = _around(anchors, table, catalogue).round(4).tolist()
    return GroupMap(
        [
            GroupPlace(group.id, *at)
            for group, at in zip(catalogue.groups, anchors.round(4).tolist(), strict=True)
        ],
        [UserPlace(*table.person(row), *at) for row, at in enumerate(places)],
    )


def _distances(points: Floats, others: Floats) -> Floats:
    squares = np.square(points).sum(1)[:, None] + np.square(others).sum(1) - 2 * points @ others.T
    distances: Floats = np.sqrt(np.maximum(squares, 1e-12))
    return distances


def _flattened(points: Floats) -> Floats:
    """Points × 2, along their first two principal axes."""
    centred = np.pad(points - points.mean(0), ((0, 0), (0, 2)))
    axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    flat: Floats = centred @ (axes * np.sign(axes[np.abs(axes).argmax(0), [0, 1]]))
    return flat


def _laid_flat(centres: Floats) -> Floats:
    """Groups × 2, with distances as near the true ones as a plane allows (SMACOF)."""
    wanted, places = _distances(centres, centres), _flattened(centres)
    for _ in range(_LAYOUT_STEPS):
        ratios = wanted / _distances(places, places)
        places = (ratios.sum(1)[:, None] * places - ratios @ places) / len(places)
    return places


def _around(anchors: Floats, table: ProfileTable, catalogue: Catalogue) -> Floats:
    """Users × 2: between the groups that each resembles, spread by how the group's members differ."""
    roots = np.sqrt(table.lifetime)
    apart = np.sort(_distances(catalogue.centres, catalogue.centres))
    gap = np.median(apart[:, 1]) if len(apart) > 1 else 1.0  # from a group to its neighbour
    pulls = np.square(_distances(roots, catalogue.centres) / gap)
    pulls = np.exp(-_PULL * (pulls - pulls.min(1, keepdims=True)))
    pulls /= pulls.sum(1, keepdims=True)
    places: Floats = pulls @ anchors
    for group in np.unique(table.groups):
        members = table.groups == group
        spread = _flattened(roots[members] - pulls[members] @ catalogue.centres)
        places[members] += spread * _SPREAD * gap / max(spread.std(), _SPREAD * gap)
    return places

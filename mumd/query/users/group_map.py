"""Lays the groups and a sample of users out on a plane. Loading scikit-learn takes a second."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from mumd.arrays import Floats
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.replies import GroupMap, GroupPlace, UserPlace

_MAPPED_USERS = 1500  # more would only hide each other
_SHARPNESS = 4  # of the softmax: at one group's centre, its neighbour has a weight of about 2%
_SPREAD = 0.15  # a group's greatest standard deviation, over the gap between groups


def group_map(lookup: Lookup) -> GroupMap:
    table, catalogue = lookup.sample(_MAPPED_USERS)
    if not catalogue.groups:
        return GroupMap([], [])
    by_id = np.argsort([group.id for group in catalogue.groups])  # so that the map keeps its orientation
    anchors = _scaled_to_plane(catalogue.centres[by_id])[np.argsort(by_id)]
    places = _around(anchors, table, catalogue).round(4).tolist()
    return GroupMap(
        [
            GroupPlace(group.id, *at)
            for group, at in zip(catalogue.groups, anchors.round(4).tolist(), strict=True)
        ],
        [UserPlace(*table.person(row), *at) for row, at in enumerate(places)],
    )


def _around(anchors: Floats, table: ProfileTable, catalogue: Catalogue) -> Floats:
    """Users × 2: each at a softmax-weighted mean of the groups' places, plus the PCA of the residual."""
    roots = np.sqrt(table.lifetime)
    apart = np.sort(cdist(catalogue.centres, catalogue.centres))
    gap = np.median(apart[:, 1]) if len(apart) > 1 else 1.0  # from a group to its nearest neighbour
    weights = softmax(-_SHARPNESS * np.square(cdist(roots, catalogue.centres) / gap), axis=1)
    places: Floats = weights @ anchors
    for group in np.unique(table.groups):
        members = table.groups == group
        spread = _principal_plane(roots[members] - weights[members] @ catalogue.centres)
        places[members] += spread * _SPREAD * gap / max(spread.std(), _SPREAD * gap)
    return places


def _principal_plane(points: Floats) -> Floats:
    """Points × 2. PCA is not defined for points that are all the same."""
    if not np.ptp(points, axis=0).any():
        return np.zeros((len(points), 2))
    flat: Floats = PCA(2, random_state=0).fit_transform(points)
    return flat


def _scaled_to_plane(centres: Floats) -> Floats:
    """Groups × 2, by multidimensional scaling."""
    start = _principal_plane(centres)
    places: Floats = smacof(cdist(centres, centres), init=start, n_init=1)[0] if start.any() else start
    return places

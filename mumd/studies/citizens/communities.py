"""Clusters the users' vectors, into as many communities as the gap statistic shows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from mumd.arrays import Floats, Ints
from mumd.errors import MumdError, TooLittleText
from mumd.model.clustering.gap_statistic import Gap, gap_statistic
from mumd.model.clustering.kmeans import Clusters, KMeans
from mumd.settings.studies import CitizensSettings
from mumd.studies.ranking import by_size, ranks_within

PAPER_COMMUNITIES = 40
REPRESENTATIVES = 15
USERS_A_COMMUNITY = 2  # the fewest, on average, that the search goes down to
_PAPER_SIZES = range(5, 141, 5)
_SIZES = (*range(1, 41), *range(42, 61, 2), *range(65, 101, 5))
_GAP_USERS = 4_000
_RESTART_USERS, _STEPS = 100_000, 60
_HEAVY = 100.0  # the weight on a blend's adding up to one


@dataclass(frozen=True)
class Communities:
    gap: Gap
    chosen_by: str  # flag, preset, or the feature of the gap's curve
    centres: Floats  # communities × dimensions, the largest first
    members: Ints  # documents: their community
    distances: Floats  # documents: to its centre

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def ranks(self) -> Ints:
        """documents: 1 for the nearest to its centre."""
        return ranks_within(self.members, self.distances)

    @property
    def representatives(self) -> Ints:
        rows = np.lexsort((self.distances, self.members))
        return rows[self.ranks[rows] <= REPRESENTATIVES]

    def nearest(self, vectors: Floats) -> Ints:
        return KMeans(vectors, 0, cosine=False).assign(self.centres).labels

    def memberships(self, vectors: Floats) -> Floats:
        """documents × communities: the blend of centres that comes nearest each, which adds up to 1."""
        weight = _HEAVY * np.linalg.norm(self.centres, axis=1).max()
        basis, square = np.linalg.qr(np.c_[self.centres, np.full(len(self), weight)].T)
        targets = np.c_[vectors, np.full(len(vectors), weight)] @ basis
        blends = np.array([nnls(square, target, maxiter=100 * len(self))[0] for target in targets])
        shares: Floats = blends / blends.sum(1, keepdims=True)
        return shares


def require_users(count: int, who: str) -> None:
    if count < (fewest := 2 * USERS_A_COMMUNITY):
        raise TooLittleText(f"Communities need at least {fewest} {who}, and these tweets have {count}.")


def find_communities(vectors: Floats, settings: CitizensSettings, seed: int) -> Communities:
    different = np.random.default_rng(seed).permutation(np.unique(vectors.round(5), axis=0))
    require_users(len(different), "users who write different things")
    if (settings.communities or 0) > len(different):
        raise MumdError(f"Bad setting --communities: there are only {len(different):,} users to divide.")
    most = len(different) // USERS_A_COMMUNITY
    fits_paper = bool(settings.preset) and most >= PAPER_COMMUNITIES
    sample = different[:_GAP_USERS]
    gap = gap_statistic(
        sample, [size for size in (_PAPER_SIZES if fits_paper else _SIZES) if size <= most], seed
    )
    if settings.communities:
        count, chosen_by = settings.communities, "flag"
    elif fits_paper:
        count, chosen_by = PAPER_COMMUNITIES, "preset"
    else:
        count, chosen_by = gap.choice
    clusters = _tightest(vectors, count, seed)
    members = by_size(clusters.labels)
    centres = clusters.centres[clusters.labels[np.unique(members, return_index=True)[1]]]
    return Communities(gap, chosen_by, centres, members, np.sqrt(clusters.distances))


def _tightest(vectors: Floats, count: int, seed: int) -> Clusters:
    means, restarts = KMeans(vectors, seed, cosine=False), int(np.clip(_RESTART_USERS // len(vectors), 2, 10))
    return min((means.fit(count, _STEPS) for _ in range(restarts)), key=lambda fit: fit.distances.sum())

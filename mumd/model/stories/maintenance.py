"""The kernels that keep clusters in order: forgetting, finding each one's top terms, and merging."""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records
from mumd.model.stories.inverted_index import WIDTH, tally
from mumd.model.stories.matching import RAREST

TOP_TERMS = 16
_LEAST_SHARE = 0.015  # of a cluster's posts; rarer terms would let a large cluster match anything
_ALIKE = 0.25  # the cosine at which a young cluster joins a heavier one
# A story with a history of its own needs more, or the biggest stories would swallow it in the end.
_MORE_ALIKE = 0.35
_SETTLED_MASS = 100.0  # the peak at which it needs half of that


@kernel
def forget(terms: Records, used: Ints, masses: Floats, keep: float) -> int:
    """Decays all counts, and drops those that are slight for their cluster's mass (infinite once it ends).

    Moves the terms that are still used to the front of `used`, and returns their number.
    """
    still_used = 0
    for number in used:
        term, listed = terms[number], np.uint64(0)
        for place in range(WIDTH):
            slot, count = term["keys"][place], term["counts"][place] * keep
            kept = count > _LEAST_SHARE * masses[slot]
            term["counts"][place] = 0
            term["keys"][listed], term["counts"][listed] = slot, count * kept
            listed += np.uint64(kept)
        term["listed"], used[still_used] = listed, number
        still_used += int(listed > 0)
    return still_used


@kernel
def _rarity(holding: float, posts: float) -> float:
    return float(np.log(np.float32((posts + 2) / (holding + RAREST * (posts - holding) + 1))))


@kernel
def survey(
    terms: Records, used: Ints, posts: float, floors: Floats, squares: Floats, top: Ints, weights: Floats
) -> None:
    """Fills each cluster's squared length and, above its floor, its heaviest terms."""
    for number in used:
        term = terms[number]
        rarity = _rarity(term["posts"], posts)
        for place in range(term["listed"]):
            slot, weight = term["keys"][place], term["counts"][place] * rarity
            squares[slot] += weight * weight
            if weight > floors[slot]:
                rank = TOP_TERMS - 1
                while rank and weights[slot, rank - 1] < weight:
                    top[slot, rank], weights[slot, rank] = top[slot, rank - 1], weights[slot, rank - 1]
                    rank -= 1
                top[slot, rank], weights[slot, rank] = number, weight
                floors[slot] = weights[slot, TOP_TERMS - 1]


@kernel
def merge(
    terms: Records,
    posts: float,
    masses: Floats,
    peaks: Floats,
    lengths: Floats,
    top: Ints,
    weights: Floats,
    candidates: Ints,
    dots: Floats,
    into: Ints,
) -> None:
    """Hands each candidate's top terms to the most alike of the heavier clusters, if any is alike enough.

    Candidates come heaviest first, so none merges into one that merges later.
    """
    for slot in candidates:
        best = (_ALIKE + _MORE_ALIKE * peaks[slot] / (peaks[slot] + _SETTLED_MASS)) * lengths[slot]
        for rank in range(TOP_TERMS):
            term = terms[top[slot, rank]]
            weight = weights[slot, rank] * _rarity(term["posts"], posts)
            for place in range(term["listed"]):
                other = term["keys"][place]
                heavier = masses[other] > masses[slot] or (masses[other] == masses[slot] and other < slot)
                if heavier and into[other] == other:
                    dots[other] += weight * term["counts"][place] / lengths[other]
                    if dots[other] > best:
                        into[slot], best = other, dots[other]
        for rank in range(TOP_TERMS):
            term = terms[top[slot, rank]]
            for place in range(WIDTH):
                dots[term["keys"][place]] = 0
            if into[slot] != slot and term["listed"]:
                tally(term, into[slot], weights[slot, rank] / _rarity(term["posts"], posts))

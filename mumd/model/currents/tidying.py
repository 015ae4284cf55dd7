"""The kernels that keep clusters in order: forgetting, finding each one's top terms, and merging."""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.currents.index import add
from mumd.model.currents.matching import RAREST
from mumd.model.currents.tables import Records
from mumd.model.jit import kernel

TOP_TERMS = 16
_LEAST_SHARE = 0.02  # of a cluster's posts; rarer terms would let a large cluster match anything
_ALIKE = 0.3  # the cosine at which two clusters are one
_YOUNG_ALIKE = 0.5  # chance terms lower a small cluster's cosine with everything; this makes up for it


@kernel
def forget(
    terms: Records, slots: Ints, counts: Floats, used: Ints, totals: Records, masses: Floats, keep: float
) -> None:
    """Decays all counts, and drops those that are slight for their cluster's mass (infinite once it ends)."""
    still_used = 0
    for at in range(totals[0]["used"]):
        term, listed = used[at], np.uint64(0)
        for place in range(np.uint64(terms[term]["listed"])):
            slot, count = slots[term, place], counts[term, place] * keep
            slots[term, listed], counts[term, listed] = slot, count
            listed += np.uint64(count > _LEAST_SHARE * masses[slot])
        terms[term]["listed"] = listed
        used[still_used] = term
        still_used += listed > 0
    totals[0]["used"] = still_used


@kernel
def _rarity(terms: Records, term: int, posts: float) -> float:
    return float(-np.log(np.float32(terms[term]["posts"] / (posts + 1) + RAREST) * np.float32(0.99)))


@kernel
def survey(
    terms: Records,
    slots: Ints,
    counts: Floats,
    used: Ints,
    totals: Records,
    floors: Floats,
    squares: Floats,
    top: Ints,
    weights: Floats,
) -> None:
    """Fills each cluster's squared length, and its terms that weigh most (slots × TOP_TERMS) above a floor."""
    for at in range(totals[0]["used"]):
        term = used[at]
        rarity = _rarity(terms, np.int64(term), totals[0]["posts"])
        for place in range(np.uint64(terms[term]["listed"])):
            slot, weight = slots[term, place], counts[term, place] * rarity
            squares[slot] += weight * weight
            if weight > floors[slot]:
                rank = TOP_TERMS - 1
                while rank and weights[slot, rank - 1] < weight:
                    top[slot, rank], weights[slot, rank] = top[slot, rank - 1], weights[slot, rank - 1]
                    rank -= 1
                top[slot, rank], weights[slot, rank] = term, weight
                floors[slot] = weights[slot, TOP_TERMS - 1]


@kernel
def merge(
    terms: Records,
    slots: Ints,
    counts: Floats,
    totals: Records,
    masses: Floats,
    squares: Floats,
    top: Ints,
    weights: Floats,
    candidates: Ints,
    dots: Floats,
    into: Ints,
) -> None:
    """Hands each candidate's top terms to the most alike of the heavier clusters, if any is alike enough."""
    for slot in candidates:
        best, dots[:] = _ALIKE / (1 + _YOUNG_ALIKE / np.sqrt(masses[slot])) * np.sqrt(squares[slot]), 0
        for rank in range(TOP_TERMS):
            term = np.int64(top[slot, rank])
            weight = weights[slot, rank] * _rarity(terms, term, totals[0]["posts"])
            for place in range(terms[term]["listed"]):
                other = slots[term, place]
                if masses[other] >= masses[slot] and other != slot and into[other] == other:
                    dots[other] += weight * counts[term, place] / np.sqrt(squares[other])
                    if dots[other] > best:
                        into[slot], best = other, dots[other]
        for rank in range(TOP_TERMS if into[slot] != slot else 0):
            term = np.int64(top[slot, rank])
            if terms[term]["listed"]:
                count = weights[slot, rank] / _rarity(terms, term, totals[0]["posts"])
                listed = np.int64(terms[term]["listed"])
                terms[term]["listed"] = add(slots, counts, term, listed, into[slot], count)

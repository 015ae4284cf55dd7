"""The kernels of a maintenance step: decay, ranking each cluster's terms, and merging."""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records
from mumd.model.stories.inverted_index import WIDTH, tally
from mumd.model.stories.parameters import STORY
from mumd.model.stories.signatures import insert_ranked, weight_of


@kernel
def decay_terms(terms: Records, used: Ints, sizes: Floats, keep: float) -> int:
    """Decays all counts, and drops those that are small against their cluster's weight (infinite if it ends).

    Moves the terms that are still used to the front of `used`, and returns their number.
    """
    still_used = 0
    for number in used:
        term, listed = terms[number], np.uint64(0)
        for place in range(WIDTH):
            slot, count = term["keys"][place], term["counts"][place] * keep
            kept = count > STORY.least_term_share * sizes[slot]
            term["counts"][place] = 0
            term["keys"][listed], term["counts"][listed] = slot, count * kept
            listed += np.uint64(kept)
        term["listed"], used[still_used] = listed, number
        still_used += int(listed > 0)
    return still_used


@kernel
def _idf(holding: float, posts: float) -> float:
    return float(np.log(np.float32((posts + 2) / (holding + STORY.frequency_floor * (posts - holding) + 1))))


@kernel
def rank_terms(
    terms: Records, used: Ints, posts: float, floors: Floats, squares: Floats, top: Ints, weights: Floats
) -> None:
    """Fills each cluster's squared length and, above its floor, its heaviest terms."""
    for number in used:
        term = terms[number]
        idf = _idf(term["posts"], posts)
        for place in range(term["listed"]):
            slot, weight = term["keys"][place], term["counts"][place] * idf
            squares[slot] += weight * weight
            if weight > floors[slot]:
                insert_ranked(top[slot], weights[slot], number, weight)
                floors[slot] = weights[slot, STORY.top_terms - 1]


@kernel
def _may_join(signature: Any, top: Ints) -> bool:
    overlap = 0.0
    for term in top[: STORY.merge_terms]:
        overlap += weight_of(signature, term) ** 2
    return bool(overlap >= STORY.overlap or signature["posts"] < STORY.signature_posts)


@kernel
def merge(
    terms: Records,
    signatures: Records,
    posts: float,
    sizes: Floats,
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
        rise = STORY.merge_cosine_rise * peaks[slot] / (peaks[slot] + STORY.established)
        best = (STORY.merge_cosine + rise) * lengths[slot]
        for rank in range(STORY.top_terms):
            term = terms[top[slot, rank]]
            weight = weights[slot, rank] * _idf(term["posts"], posts)
            for place in range(term["listed"]):
                other = term["keys"][place]
                heavier = sizes[other] > sizes[slot] or (sizes[other] == sizes[slot] and other < slot)
                if heavier and into[other] == other:
                    dots[other] += weight * term["counts"][place] / lengths[other]
                    if dots[other] > best and _may_join(signatures[other], top[slot]):
                        into[slot], best = other, dots[other]
        for rank in range(STORY.top_terms):
            term = terms[top[slot, rank]]
            for place in range(WIDTH):
                dots[term["keys"][place]] = 0
            if into[slot] != slot and term["listed"]:
                tally(term, into[slot], weights[slot, rank] / _idf(term["posts"], posts))

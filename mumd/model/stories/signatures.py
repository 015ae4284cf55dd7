"""A cluster's signature: the heaviest terms of its first posts, as a unit vector of tf-idf weights.

A cluster's term counts follow its latest posts, so on their own they would slide from one event into the
next through the words that the two share. So new posts must overlap the signature, and a cluster
that has left it all the same becomes a new story.
"""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records, records
from mumd.model.stories.parameters import STORY


def signature_table() -> Records:
    size = STORY.top_terms
    return records(STORY.slots, terms=(np.uint32, size), weights=(np.float32, size), posts=np.int64)


@kernel
def weight_of(signature: Any, term: Any) -> float:
    weight = np.float32(0)
    for rank in range(STORY.top_terms):
        weight += signature["weights"][rank] * np.float32(signature["terms"][rank] == term)
    return float(weight)


@kernel
def insert_ranked(terms: Ints, weights: Floats, term: Any, weight: float) -> None:
    """Into a list sorted by weight, whose last entry drops out."""
    rank = len(terms) - 1
    while rank and weights[rank - 1] < weight:
        terms[rank], weights[rank] = terms[rank - 1], weights[rank - 1]
        rank -= 1
    terms[rank], weights[rank] = term, weight


@kernel
def _normalise(weights: Floats) -> None:
    squares = 1e-12
    for weight in weights:
        squares += weight * weight
    for rank in range(len(weights)):
        weights[rank] /= np.sqrt(squares)


@kernel
def update(signatures: Records, slots: Ints, added: Ints, top: Ints, weights: Floats) -> None:
    """A running mean, by posts, of each cluster's top terms. It overwrites `top` and `weights`."""
    for slot in slots:
        signature, terms, blend = signatures[slot], top[slot], weights[slot]
        if signature["posts"] > STORY.signature_limit:
            continue
        signature["posts"] += added[slot]
        share = added[slot] / max(signature["posts"], 1)
        _normalise(blend)
        for rank in range(STORY.top_terms):
            weight = share * blend[rank] + (1 - share) * weight_of(signature, terms[rank])
            for old in range(STORY.top_terms):
                signature["weights"][old] *= signature["terms"][old] != terms[rank]
            insert_ranked(terms[: rank + 1], blend[: rank + 1], terms[rank], weight)
        for old in range(STORY.top_terms):
            kept = (1 - share) * signature["weights"][old]
            if kept > blend[-1]:
                insert_ranked(terms, blend, signature["terms"][old], kept)
        _normalise(blend)
        for rank in range(STORY.top_terms):
            signature["terms"][rank], signature["weights"][rank] = terms[rank], blend[rank]


@kernel
def departures(signatures: Records, slots: Ints, top: Ints, weights: Floats, departed: Mask) -> None:
    """Marks the slots whose top terms have left their signature."""
    for slot in slots:
        dot, squares = 0.0, 0.0
        for rank in range(STORY.top_terms):
            dot += weights[slot, rank] * weight_of(signatures[slot], top[slot, rank])
            squares += weights[slot, rank] ** 2
        is_settled = signatures[slot]["posts"] >= STORY.signature_posts
        departed[slot] = is_settled and dot < STORY.new_event_cosine * np.sqrt(squares)


@kernel
def cosines(signatures: Records, slots: Ints, bounds: Ints, codes: Ints, fit: Floats) -> None:
    """Fills in each post's cosine with its slot's signature."""
    for row in range(len(slots)):
        dot = 0.0
        if slots[row] >= 0:
            for at in range(bounds[row], bounds[row + 1]):
                dot += weight_of(signatures[slots[row]], np.uint32(codes[at] >> 1))
        fit[row] = dot / np.sqrt(max(bounds[row + 1] - bounds[row], STORY.typical_terms))

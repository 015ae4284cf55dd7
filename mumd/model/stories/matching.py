"""The one pass that gives each post to a cluster, and lets that cluster learn from it.

A cluster's score for a post is a prior (its recent posts) times a likelihood ratio: how much likelier it
makes the post's terms than the stream as a whole does. A post that no cluster explains starts its own.
"""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.hashing import mix
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records
from mumd.model.sampling.recent_counts import count_key
from mumd.model.stories.inverted_index import WIDTH, tally
from mumd.model.stories.parameters import STORY
from mumd.model.stories.signatures import weight_of

NO_SLOT = -1


@kernel
def _is_story(author_bits: np.uint64) -> bool:
    """Whether three bits are set, which takes at least three authors."""
    author_bits &= author_bits - np.uint64(1)
    return bool(author_bits & (author_bits - np.uint64(1)))


@kernel
def _overlaps(signature: Any, slot: int, terms: Records, codes: Ints) -> bool:
    """Whether a post's terms hold enough of the cluster's signature, or one of its hashtags."""
    overlap = 1.0 * (signature["posts"] < STORY.signature_posts)
    for code in codes:
        if overlap >= STORY.overlap:
            break
        overlap += weight_of(signature, np.uint32(code >> 1)) ** 2
        if code & 1:
            term = terms[np.uint32(code >> 1)]
            for place in range(term["listed"]):
                overlap += term["keys"][place] == slot
    return bool(overlap >= STORY.overlap)


@kernel
def match(
    terms: Records,
    used: Ints,
    totals: Records,
    clusters: Records,
    signatures: Records,
    author_counts: Ints,
    free: Ints,
    bounds: Ints,
    codes: Ints,
    authors: Keys,
    sampled: Mask,
    learning: bool,
    inverse_weights: Floats,
    ratios: Floats,
    candidates: Ints,
    found: Ints,
) -> int:
    """Fills `found` (see StoryClusters.match), and returns the number of free slots taken.

    `ratios` (by slot, all ones between posts) and `candidates` are scratch space.
    """
    taken, total = 0, totals[0]
    for row in range(len(authors)):
        start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        posts, count = total["posts"] + STORY.frequency_prior, np.uint64(0)
        threshold = STORY.threshold * total["increment"]
        for at in range(start, end):
            term = terms[np.uint32(codes[at] >> 1)]
            emphasis = 1 + (STORY.hashtag_weight - 1) * (codes[at] & 1)
            lift = STORY.cluster_share * emphasis * posts / (term["posts"] + STORY.frequency_floor * posts)
            threshold *= STORY.threshold_per_term
            for place in range(WIDTH):
                slot = candidates[count] = term["keys"][place]
                before = ratios[slot]
                after = ratios[slot] = before * (1 + lift * (term["counts"][place] * inverse_weights[slot]))
                count += np.uint64((after > STORY.chance_ratio) & (before <= STORY.chance_ratio))

        own, near, best, nearest = NO_SLOT, NO_SLOT, threshold, threshold * STORY.near_threshold
        for at in range(count):
            slot = candidates[at]
            prior = (
                clusters[slot]["recent"] + STORY.idle_prior * total["increment"] * clusters[slot]["weight"]
            )
            score = (ratios[slot] - STORY.chance_ratio) * prior
            if score > nearest and _overlaps(signatures[slot], slot, terms, codes[start:end]):
                if score > best:
                    own, best = slot, score
                if _is_story(clusters[slot]["author_bits"]):
                    near, nearest = slot, score
        for at in range(start, end):
            for place in range(WIDTH):
                ratios[terms[np.uint32(codes[at] >> 1)]["keys"][place]] = 1

        chosen, refused = own if own != NO_SLOT else near, False
        if chosen != NO_SLOT:
            earlier = count_key(author_counts, mix(authors[row] + np.uint64(chosen)), learning)
            clusters[chosen]["matched"] += learning
            refused = earlier > STORY.author_share * clusters[chosen]["matched"]
        if refused:
            own = near = NO_SLOT
        elif own == NO_SLOT and sampled[row] and end > start:
            own, taken = free[taken], taken + 1
        found[row, 0], found[row, 1] = own, near
        if sampled[row]:
            total["increment"] *= 1 + np.log(2) / STORY.recent_half_life
        if sampled[row] and own != NO_SLOT:
            cluster = clusters[own]
            cluster["weight"] += 1
            cluster["recent"] += total["increment"]
            cluster["added"] += 1
            cluster["author_bits"] |= np.uint64(1) << (authors[row] >> np.uint64(58))
            inverse_weights[own] = 1 / (cluster["weight"] + STORY.weight_prior)
            total["posts"] += 1
            for at in range(start, end):
                term = terms[np.uint32(codes[at] >> 1)]
                term["posts"] += 1
                term["tagged"] += codes[at] & 1
                used[total["used"]] = codes[at] >> 1
                total["used"] += not term["listed"]
                tally(term, own, 1.0)
    return taken

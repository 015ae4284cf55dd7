"""The one pass that gives each post to a cluster, and lets that cluster learn from it.

A cluster's score for a post is its heat (its recent posts) times its odds: how much likelier it makes the
post's terms than the stream as a whole does. A post that no cluster explains starts its own.
"""

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.hashing import mix
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records
from mumd.model.sampling.recent_counts import repeats
from mumd.model.stories.inverted_index import WIDTH, tally

NO_SLOT = -1
HEAT_HALF_LIFE = 300  # posts: what was just talked about is likely to come again
RAREST = 5e-4  # added to a term's frequency, so that one rare term in common proves little
DOUBT = 0.5  # posts added to a cluster's mass, as a young one's counts are mostly chance

_OWN_TERMS = 0.3  # the odds that a term of a post comes from its story and not from the language
_HASHTAG = 10.0  # a hashtag is the author's own word on what the post is about
_COLD = 0.005  # the heat that a quiet cluster keeps for each of its posts, so that a story can return
_CHANCE_ODDS = 12.0  # taken off all odds, or the hottest story would draw posts on heat alone
_BAR = 250.0  # the score needed to join a cluster,
_BAR_PER_TERM = 1.28  # which rises with each chance that the post has of matching by accident
_NEAR = 0.05  # of the bar: enough to be assigned to a story, though not to teach it
_LOUDEST = 0.4  # of a cluster's latest posts: an author with more is turned away,
_TURNS = 3  # but may always have this many
_FIRST_POSTS = 1000.0  # frequencies start out low rather than wild


@kernel
def _is_story(voices: np.uint64) -> bool:
    """Whether three bits are set, which takes at least three authors."""
    voices &= voices - np.uint64(1)
    return bool(voices & (voices - np.uint64(1)))


@kernel
def match(
    terms: Records,
    used: Ints,
    totals: Records,
    clusters: Records,
    turns: Ints,
    free: Ints,
    bounds: Ints,
    codes: Ints,
    authors: Keys,
    heard: Mask,
    learning: bool,
    shrink: Floats,
    odds: Floats,
    rivals: Ints,
    found: Ints,
) -> int:
    """Fills `found` (see Clusters.match), and returns the number of free slots taken.

    By slot, `shrink` is 1 / (mass + DOUBT), and `odds` is all ones between posts.
    """
    taken, total = 0, totals[0]
    for row in range(len(authors)):
        start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        posts, count, bar = total["posts"] + _FIRST_POSTS, np.uint64(0), _BAR * total["warmth"]
        for at in range(start, end):
            term = terms[np.uint32(codes[at] >> 1)]
            lift = (
                _OWN_TERMS * (1 + (_HASHTAG - 1) * (codes[at] & 1)) * posts / (term["posts"] + RAREST * posts)
            )
            bar *= _BAR_PER_TERM
            for place in range(WIDTH):
                slot = rivals[count] = term["keys"][place]
                before = odds[slot]
                after = odds[slot] = before * (1 + lift * (term["counts"][place] * shrink[slot]))
                count += np.uint64((after > _CHANCE_ODDS) & (before <= _CHANCE_ODDS))

        own, near, best, nearest = NO_SLOT, NO_SLOT, bar, bar * _NEAR
        for at in range(count):
            slot = rivals[at]
            heat = clusters[slot]["heat"] + _COLD * total["warmth"] * clusters[slot]["mass"]
            score = (odds[slot] - _CHANCE_ODDS) * heat
            if score > nearest:
                if score > best:
                    own, best = slot, score
                if _is_story(clusters[slot]["voices"]):
                    near, nearest = slot, score
        for at in range(start, end):
            for place in range(WIDTH):
                odds[terms[np.uint32(codes[at] >> 1)]["keys"][place]] = 1

        chosen, refused = own if own != NO_SLOT else near, False
        if chosen != NO_SLOT:
            said = repeats(turns, mix(authors[row] + np.uint64(chosen)), learning)
            clusters[chosen]["drawn"] += learning
            refused = said >= _TURNS and said > _LOUDEST * clusters[chosen]["drawn"]
        if refused:
            own = near = NO_SLOT
        elif own == NO_SLOT and heard[row] and end > start:
            own, taken = free[taken], taken + 1
        found[row, 0], found[row, 1] = own, near
        if heard[row]:
            total["warmth"] *= 1 + np.log(2) / HEAT_HALF_LIFE
        if heard[row] and own != NO_SLOT:
            cluster = clusters[own]
            cluster["mass"] += 1
            cluster["heat"] += total["warmth"]
            cluster["lessons"] += 1
            cluster["voices"] |= np.uint64(1) << (authors[row] >> np.uint64(58))
            shrink[own] = 1 / (cluster["mass"] + DOUBT)
            total["posts"] += 1
            for at in range(start, end):
                term = terms[np.uint32(codes[at] >> 1)]
                term["posts"] += 1
                term["tagged"] += codes[at] & 1
                used[total["used"]] = codes[at] >> 1
                total["used"] += not term["listed"]
                tally(term, own, 1.0)
    return taken

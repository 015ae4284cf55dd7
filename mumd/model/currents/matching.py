"""The one pass that gives each post to a cluster, and lets that cluster learn from it.

A cluster's score for a post is its recent share of the stream, times how much likelier it makes the
post's terms than the stream as a whole does. A post that no cluster explains starts its own.
"""

import numpy as np

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.currents.index import add
from mumd.model.currents.repeats import TURNS, repeats
from mumd.model.currents.tables import Records
from mumd.model.jit import kernel
from mumd.model.keys import mix

NO_SLOT = -1
HEAT_HALF_LIFE = 300  # posts: what was just talked about is likely to come again
RAREST = 2e-4  # added to a term's frequency, so that one rare term in common proves little

_OWN_TERMS = 0.3  # the odds that a term of a post comes from its story and not from the language
_HASHTAG = 5.0  # a hashtag is the author's own word on what the post is about
_DOUBT = 1.0  # posts added to a cluster's size, as a young one's counts are mostly chance
_COLD = 0.005  # the heat that a quiet cluster keeps for each of its posts, so that a story can return
_BAR = 400.0  # the score needed to join a cluster,
_BAR_PER_TERM = 1.35  # which rises with each chance that the post has of matching by accident
_NEAR = 0.05  # of the bar: enough to be assigned to a story, though not to teach it
_FIRST_POSTS = 1000.0  # frequencies start out low rather than wild


@kernel
def is_story(voices: np.uint64) -> bool:
    """Whether three bits are set, which takes at least three authors."""
    voices &= voices - np.uint64(1)
    return bool(voices & (voices - np.uint64(1)))


@kernel
def match(
    terms: Records,
    slots: Ints,
    counts: Floats,
    used: Ints,
    totals: Records,
    clusters: Records,
    turns: Ints,
    free: Ints,
    bounds: Ints,
    codes: Ints,
    authors: Keys,
    fresh: Mask,
    learned: int,
    scratch: Floats,
    met: Ints,
    found: Ints,
    heard: Mask,
) -> int:
    """Fills `found` (posts × 2: own cluster, nearest story) and `heard`. Returns the free slots taken."""
    taken, total = 0, totals[0]
    warmth, warming = 2 ** (learned / HEAT_HALF_LIFE), 2 ** (1 / HEAT_HALF_LIFE)
    for row in range(len(authors)):
        start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        posts, meetings, bar = total["posts"] + _FIRST_POSTS, np.uint64(0), _BAR * warmth
        for at in range(start, end):
            term = np.uint32(codes[at] >> 1)
            lift = _OWN_TERMS * posts / (terms[term]["posts"] + RAREST * posts)
            lift *= 1 + (_HASHTAG - 1) * (codes[at] & 1)
            bar *= _BAR_PER_TERM
            for place in range(np.uint64(terms[term]["listed"])):
                slot = slots[term, place]
                met[meetings] = slot
                meetings += np.uint64(scratch[slot] == 1)
                scratch[slot] *= 1 + lift * counts[term, place] / (clusters[slot]["mass"] + _DOUBT)

        own, near, best, nearest = NO_SLOT, NO_SLOT, bar, bar * _NEAR
        for at in range(meetings):
            slot = met[at]
            score = scratch[slot] * (clusters[slot]["heat"] + _COLD * warmth * clusters[slot]["mass"])
            scratch[slot] = 1
            if score > nearest:
                if score > best:
                    own, best = slot, score
                if is_story(clusters[slot]["voices"]):
                    near, nearest = slot, score

        if own == NO_SLOT and fresh[row] and end > start:
            own, taken = free[taken], taken + 1
        chosen = own if own != NO_SLOT else near
        said = repeats(turns, mix(authors[row] + np.uint64(chosen)), fresh[row]) if chosen != NO_SLOT else 0
        if said >= TURNS and said > clusters[chosen]["mass"]:  # nobody outweighs the rest of a story
            own = near = NO_SLOT
        found[row, 0], found[row, 1] = own, near if near != own else NO_SLOT
        heard[row] = fresh[row] and said < TURNS
        if fresh[row]:
            warmth *= warming
        if heard[row] and own != NO_SLOT:
            cluster = clusters[own]
            cluster["mass"] += 1
            cluster["heat"] += warmth
            cluster["lessons"] += 1
            cluster["voices"] |= np.uint64(1) << (authors[row] >> np.uint64(58))
            total["posts"] += 1
            for at in range(start, end):
                number = np.int64(codes[at] >> 1)
                entry = terms[number]
                entry["posts"] += 1
                entry["tagged"] += codes[at] & 1
                if not entry["listed"]:
                    used[total["used"]] = number
                    total["used"] += 1
                entry["listed"] = add(slots, counts, number, np.int64(entry["listed"]), own, 1.0)
    return taken

"""Chooses the posts that are held for retraining: the latest ones, and a reservoir of all time.

A post's slot follows from its key alone. So any worker can fill the sample, a restart does not disturb
it, and a deleted post is found without an index.
"""

import numpy as np

from mumd.arrays import Ints, Keys

RECENT_SLOTS = 50_000
RESERVOIR_SLOTS = 50_000
SLOTS = RECENT_SLOTS + RESERVOIR_SLOTS


def slots_of(keys: Keys) -> Ints:
    """2 × posts: where each post would be among the recent ones, and in the reservoir."""
    recent, lasting = keys % np.uint64(RECENT_SLOTS), (keys >> np.uint64(20)) % np.uint64(RESERVOIR_SLOTS)
    return np.stack([recent, lasting + np.uint64(RECENT_SLOTS)]).astype(np.int64)


def choose(keys: Keys, posts_before: int) -> tuple[Ints, Ints]:
    """The rows of a batch to hold, and the slot of each."""
    lots = (keys >> np.uint64(40)) / 2.0**24
    lasting = np.flatnonzero(lots * (posts_before + np.arange(len(keys))) < RESERVOIR_SLOTS)
    slots = slots_of(keys)
    return np.concatenate([np.arange(len(keys)), lasting]), np.concatenate([slots[0], slots[1, lasting]])
